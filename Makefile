# `make help` lists the targets; docs/install.md and docs/testing.md describe them.

VERSION := 0.2.0

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 600
PKG_CONFIG ?= pkg-config
CLANG ?= clang
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

# Each variant of the build has a folder of its own, so that objects are never mixed.
SANITIZERS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
VARIANT_FLAGS_sanitize := $(SANITIZERS)
VARIANT_FLAGS_fuzz := $(SANITIZERS) -fsanitize=fuzzer-no-link
VARIANT_FLAGS_threads := -O0 -fsanitize=thread
VARIANT :=
BUILD := out$(VARIANT:%=/%)

# pkg-config is asked once and only when needed: `make setup` may have yet to install it.
PACKAGES := glib-2.0 yaml-0.1 libcjson
ask = $(or $(shell $(PKG_CONFIG) $1 $(PACKAGES)),\
	$(error GLib, libyaml and cJSON are needed, with their headers: run `make setup all`))
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(call ask,--cflags))$(PACKAGE_CFLAGS)
PACKAGE_LIBS = $(eval PACKAGE_LIBS := $$(call ask,--libs))$(PACKAGE_LIBS)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
PROJECT_FLAGS = -std=c11 -pthread -D_GNU_SOURCE -DCB_VERSION='"$(VERSION)"' -Iinclude \
	-DCB_PRELOAD_FILE='"$(PRELOAD)"' -DCB_NVRTC_FILE='"$(NVRTC)"' \
	-DCB_HOOK_FILE='"$(HOOK)"' -DCB_REPLAYER_FILE='"$(REPLAYER)"' \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	$(patsubst -I%,-isystem %,$(PACKAGE_CFLAGS)) $(WARNINGS) $(CPPFLAGS)
COMPILE = $(CC) $(PROJECT_FLAGS) $(CFLAGS) $(VARIANT_FLAGS_$(VARIANT)) -MMD -MP -c $< -o $@
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS_$(VARIANT)) $(LDFLAGS) $^ -pthread $(PACKAGE_LIBS) -ldl -lm \
	$(LDLIBS) -o $@

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard $1)))
names = $(basename $(notdir $(sort $(wildcard $1))))

CLI_OBJECTS := $(call objects,src/cli/*.c)
LIB_OBJECTS := $(filter-out $(CLI_OBJECTS) \
	$(call objects,src/capture/preload/*.c src/replay/replayer/*.c),$(call objects,src/*/*.c src/*/*/*.c))
LIBRARY := $(BUILD)/obj/libcudabisect.a
PROGRAM := $(BUILD)/bin/cudabisect
PRELOAD := $(BUILD)/obj/preload.so
NVRTC := $(BUILD)/obj/nvrtc.so
HOOK := $(BUILD)/obj/hook.so
REPLAYER := $(BUILD)/obj/replay
PAGE := $(wildcard src/report/page/*)
FUZZ := $(filter-out replay,$(call names,tests/fuzz/*.c))
BENCH := $(sort $(call names,bench/*.c bench/*.sh))
UNIT_TESTS := $(addprefix $(BUILD)/tests/,$(call names,tests/unit/*.c))
REPLAYS := $(FUZZ:%=$(BUILD)/replays/%)

# Where NVIDIA's installer puts a toolkit, and where `make setup` does. The user's own comes first.
TOOLKIT := $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/cudabisect/cuda
export PATH := $(PATH):/usr/local/cuda/bin:$(TOOLKIT)/bin
TESTED = CUDABISECT="$${CUDABISECT:-$$PWD/$(PROGRAM)}"

# Starts a recipe: makes the target's folder, and prints one short line unless V=1.
ifeq ($(V),1)
step = mkdir -p $(@D) &&
else
Q := @
step = @printf '  %-7s %s\n' $1 $(or $2,$@) && mkdir -p $(@D) &&
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory

# With `setup` among the goals, all else waits for it, under -j too.
SETUP := $(filter setup,$(MAKECMDGOALS))

all: $(PROGRAM) ## build out/bin/cudabisect

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1:/p' Makefile | awk -F: '{ printf "%-14s %s\n", $$1, $$2 }'

# ---- Building

$(BUILD)/obj/%.o: %.c | $(SETUP)
	$(call step,CC,$<) $(COMPILE)

# The assembler embeds these files, so the compiler's lists of dependencies lack them.
$(call objects,src/report/*.c): $(PAGE)
$(call objects,src/explain/*/*.c): $(wildcard src/explain/assets/*)
$(call objects,src/repro/*.c): $(wildcard src/repro/assets/*)
$(BUILD)/obj/src/capture/libraries.o out/lint/src/capture/libraries.o: $(PRELOAD) $(NVRTC) $(HOOK)

# These are loaded into the user's programs, so they take none of this build's flags or sanitizers.
preloaded = $(patsubst %,src/capture/preload/%.c,symbols record $1)
$(PRELOAD): $(call preloaded,files guard rules originals programs compilers)
$(NVRTC): $(call preloaded,nvrtc wrapper_call)
$(HOOK): private MATH := -lm
$(HOOK): $(call preloaded,wrapper_call) \
	$(wildcard src/capture/preload/hook/* include/cudabisect/replay/*.h) \
	$(addprefix src/replay/,image_size.c recording.c replayer/driver.c)
$(PRELOAD) $(NVRTC) $(HOOK): $(wildcard src/capture/preload/*.h include/cudabisect/capture/*.h) \
		| $(SETUP)
	$(call step,CC) $(CC) -std=c11 -D_GNU_SOURCE -Iinclude $(WARNINGS) -O2 -fPIC -shared -s \
		-fvisibility=hidden -Wl,-z,now $(filter %.c,$^) -pthread -ldl $(MATH) -o $@

# The replayer is built from the one file that a bug report gets, which starts with main.c's comment.
REPLAYER_PARTS := include/cudabisect/replay/driver.h include/cudabisect/replay/recording.h \
	src/replay/replayer/driver.c src/replay/recording.c
$(REPLAYER).c: src/replay/replayer/main.c $(REPLAYER_PARTS)
	$(call step,JOIN) { sed '/^#/,$$d' $< && cat $(REPLAYER_PARTS) && sed -n '/^#/,$$p' $<; } | \
		grep -v '^#include "' >$@
$(REPLAYER): $(REPLAYER).c | $(SETUP)
	$(call step,CC) $(CC) $(WARNINGS) -O2 -s $< -ldl -lm -o $@
$(BUILD)/obj/src/replay/replayer.o out/lint/src/replay/replayer.o: $(REPLAYER)

# Depends on the folders so as to drop the object of a source that is gone.
$(LIBRARY): $(LIB_OBJECTS) $(wildcard src/*/. src/*/*/.)
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $(LIB_OBJECTS)

$(PROGRAM): $(CLI_OBJECTS) $(LIBRARY)
	$(call step,LINK) $(LINK)

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	$(call step,LINK) $(LINK)

$(BUILD)/replays/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/replay.o $(LIBRARY)
	$(call step,LINK) $(LINK)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARY)
	$(call step,LINK) $(LINK) -fsanitize=fuzzer

$(BUILD)/bench/%: $(BUILD)/obj/bench/%.o $(LIBRARY)
	$(call step,LINK) $(LINK)

clean: ## remove what was built, but keep stored runs
	$(Q)rm -rf $(addprefix out/,obj bin tests replays bench logs lint sanitize threads fuzz dist test-gpu) \
		out/cudabisect-*.tar.gz

# ---- Installing

# Someone who only wants the program is spared the tools that the tests need.
USER_GOALS := all demo install dist test-gpu
OTHER_GOALS := $(or $(filter-out setup,$(MAKECMDGOALS)),test lint)
SETUP_GROUPS := $(if $(filter-out $(USER_GOALS),$(OTHER_GOALS)),test) \
	$(if $(filter lint format fuzz,$(OTHER_GOALS)),lint)
setup: ## install the packages that are missing, and nvcc
	$(Q)src/install/setup "$(TOOLKIT)" $(SETUP_GROUPS)

install: $(PROGRAM) ## install under PREFIX, within DESTDIR
	$(Q)src/install/files install "$(DESTDIR)$(PREFIX)" $(PROGRAM)

uninstall: ## remove what `install` put there
	$(Q)src/install/files uninstall "$(DESTDIR)$(PREFIX)"

# DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own dependencies.
$(BUILD)/dist/cudabisect: $(CLI_OBJECTS) $(LIBRARY)
	$(call step,LINK) $(LINK) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/cudabisect'

dist: $(BUILD)/dist/cudabisect ## pack a tarball that runs wherever it is unpacked
	$(Q)src/install/tarball $< $(BUILD)/cudabisect-$(VERSION).tar.gz

# ---- Testing

demo: $(PROGRAM) ## sweep matrices/demo.yaml, and check what it finds
	$(Q)$(TESTED) tests/demo matrices/demo.yaml

# The longest suites start first, so that none is left running alone at the end.
LONGEST := $(patsubst %,tests/cli/%.bats,causes launches experiments run explain projects users_files files bisect cell \
	faults cache docs) $(BUILD)/tests/identity $(patsubst %,tests/cli/%.bats,own_flags progress)
SUITES := $(LONGEST) $(filter-out $(LONGEST),$(wildcard tests/cli/*.bats) $(UNIT_TESTS) $(REPLAYS))

# The sanitizers cannot see into nvcc, so they leave out the tests that mostly wait for it. In a
# bats file that is tagged no-sanitize, a test that is tagged sanitize still runs.
ifeq ($(VARIANT),sanitize)
SUITES := $(filter-out %/identity,$(SUITES))
export BATS_OPTIONS ?= --filter-tags !no-sanitize --filter-tags sanitize
endif

ifeq ($(VARIANT),threads)
SUITES := tests/cli/gpus.bats $(addprefix $(BUILD)/tests/,base bisect journal plan)
$(PROGRAM) $(UNIT_TESTS): $(BUILD)/obj/tests/threads/glib.o
override LDLIBS += $(shell sed -n 's/^WRAP(\(.*\));/-Wl,--wrap=\1/p' tests/threads/glib.c)
endif

TESTS = $(SUITES)
test: $(PROGRAM) $(TESTS) ## run the tests that need no GPU
	$(Q)$(TESTED) tests/run $(BUILD)/logs $(TESTS)

test-sanitize: | $(SETUP) ## run most of them under ASan and UBSan
	$(Q)$(MAKE) test VARIANT=sanitize

test-threads: | $(SETUP) ## run those of the threaded code under TSan
	$(Q)$(MAKE) test VARIANT=threads

test-slow: $(PROGRAM) ## run the tests that take minutes
	$(Q)$(TESTED) tests/run $(BUILD)/logs/slow $(wildcard tests/slow/*.bats)

test-gpu: | $(SETUP) ## check the reproducers on a GPU
	$(Q)tests/gpu/run $(GPU_TESTS)

bench: $(PROGRAM) $(addprefix $(BUILD)/bench/,$(call names,bench/*.c)) ## run the benchmarks
	$(Q)set -e; for name in $(BENCH); do \
		if [ -e bench/$$name.sh ]; then $(TESTED) BENCH_BIN="$$PWD/$(BUILD)/bench" bench/$$name.sh; \
		else $(BUILD)/bench/$$name; fi; \
	done

fuzz: | $(SETUP) ## fuzz each parser for FUZZ_SECONDS
	$(Q)$(MAKE) $(FUZZ:%=fuzz-%) VARIANT=fuzz CC=$(CLANG)

# What fails lands beside the seeds, where `make test` replays it. The rest of the corpus does not.
fuzz-%: $(BUILD)/fuzzers/%
	$(Q)mkdir -p $(BUILD)/corpus/$*
	$(Q)G_SLICE=always-malloc G_DEBUG=fatal-criticals $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-verbosity=0 -print_final_stats=1 -artifact_prefix=tests/fuzz/corpus/$*/ \
		$(BUILD)/corpus/$* tests/fuzz/corpus/$*

# ---- Linting

find = $(sort $(shell find $(wildcard $1) -type f \( $2 \)))
C_SOURCES := $(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c tests/*/*.c bench/*.c)
FORMATTED = $(call find,src include tests bench reproducers,-name '*.[ch]' -o -name '*.cu')
SCRIPTS = $(sort $(call find,src tests bench,-name '*.sh' -o -name '*.bash' -o -name '*.bats') \
	$(shell grep -rlE '^.!/.*\<(ba)?sh$$' --exclude-dir=corpus --exclude='*.[ch]' --exclude='*.md' \
		$(wildcard .ci src tests bench reproducers)))
LINTED := $(C_SOURCES:%.c=out/lint/%.o)

lint: lint-format lint-scripts lint-page lint-manual $(LINTED) ## check all code, tests too

lint-format: | $(SETUP)
	$(call step,FORMAT,sources) $(CLANG_FORMAT) --dry-run --Werror $(FORMATTED)

lint-scripts: | $(SETUP)
	$(call step,SHELL,scripts) shellcheck $(SCRIPTS)

lint-page: | $(SETUP)
	$(call step,TSC,page) tsc --noEmit --allowJs --checkJs --strict --target es2020 \
		--lib es2020,dom,dom.iterable $(filter %.js,$(PAGE))

lint-manual: | $(SETUP)
	$(call step,MAN,page) mandoc -T lint -W warning docs/cudabisect.1

# The object is the stamp: a file is checked again only when it or a header has changed. The
# warnings that need the optimiser come from the ordinary build, where CI makes them errors.
out/lint/%.o: %.c .clang-tidy | $(SETUP)
	$(call step,TIDY,$<) $(COMPILE) -O0 -g0 -Werror
	$(Q)$(CLANG_TIDY) --quiet $< -- $(PROJECT_FLAGS) -fno-caret-diagnostics

out/lint/tests/standins/ranks.o: CPPFLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags mpich))

format: | $(SETUP) ## lay out all C and CUDA as `lint` wants it
	$(Q)$(CLANG_FORMAT) -i $(FORMATTED)

.PHONY: all help clean setup install uninstall dist demo test test-sanitize test-threads test-slow \
	test-gpu bench fuzz lint lint-format lint-scripts lint-page lint-manual format
.SECONDARY:
.DELETE_ON_ERROR:
-include $(wildcard $(C_SOURCES:%.c=$(BUILD)/obj/%.d) $(LINTED:.o=.d))
