VERSION := 0.1.0

BUILD ?= out
CFLAGS ?= -O2 -g
PACKAGES := glib-2.0 yaml-0.1 libcjson

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
PROJECT_FLAGS := -std=c11 -pthread -D_GNU_SOURCE -DCB_VERSION='"$(VERSION)"' -Iinclude \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
LIBS := -pthread $(shell pkg-config --libs $(PACKAGES)) -ldl -lm

CLI_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard src/cli/*.c))
LIB_OBJECTS := $(filter-out $(CLI_OBJECTS),$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard src/*/*.c)))
LIBRARY := $(BUILD)/obj/libcudabisect.a
PROGRAM := $(BUILD)/bin/cudabisect

all: $(LIBRARY) $(if $(wildcard src/cli/main.c),$(PROGRAM))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(LIB_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(PROGRAM): $(CLI_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: all
.SECONDARY:
-include $(wildcard $(BUILD)/obj/*/*/*.d)
