/* The text of the files in assets/, which go into other programs. */
#ifndef CUDABISECT_EXPLAIN_ASSETS_H
#define CUDABISECT_EXPLAIN_ASSETS_H

extern const char cb_asset_swap[];
extern const char cb_asset_launch[];
extern const char cb_asset_ubsan[];
extern const char cb_asset_exact[];
extern const char cb_asset_repro[];
extern const char cb_asset_interesting[];

#endif
