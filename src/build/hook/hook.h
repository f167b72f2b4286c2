/* What the hook and the shim agree on. The hook has no GLib, so neither has this header. */
#ifndef CUDABISECT_BUILD_HOOK_H
#define CUDABISECT_BUILD_HOOK_H

/* The path of the shim. The hook does nothing without it. */
#define CB_HOOK_SHIM_VARIABLE "CUDABISECT_SHIM"

/* The path of an nvcc that may go by another name. */
#define CB_HOOK_NVCC_VARIABLE "CUDABISECT_SHIM_NVCC"

/* The shim is started as: SHIM ROLE PROGRAM ARGUMENT... */
#define CB_HOOK_ROLE_NVCC "--shim-nvcc"
#define CB_HOOK_ROLE_HOST "--shim-host"
#define CB_HOOK_ROLE_LAUNCHER "--shim-launcher"

#endif
