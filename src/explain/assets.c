#include "assets.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global " #name "\n" #name ":\n"                                                      \
            ".incbin \"src/explain/assets/" file "\"\n"                                            \
            ".byte 0\n"                                                                            \
            ".popsection")

EMBED(cb_asset_swap, "swap.cpp");
EMBED(cb_asset_repro, "repro.sh");
EMBED(cb_asset_interesting, "interesting.sh");
EMBED(cb_asset_launch, "launch.cpp");
EMBED(cb_asset_ubsan, "ubsan.cu");
EMBED(cb_asset_exact, "exact.cu");
