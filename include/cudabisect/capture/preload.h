/* What the hook and the shim agree on. The hook has no GLib, so neither has this header. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_H
#define CUDABISECT_CAPTURE_PRELOAD_H

/* The path of the shim. The hook does nothing without it. */
#define CB_PRELOAD_WRAPPER_VARIABLE "CUDABISECT_SHIM"

/* The path of an nvcc that may go by another name. */
#define CB_PRELOAD_NVCC_VARIABLE "CUDABISECT_SHIM_NVCC"

/* The shim is started as: SHIM ROLE PROGRAM ARGUMENT... */
#define CB_PRELOAD_ROLE_NVCC "--shim-nvcc"
#define CB_PRELOAD_ROLE_HOST "--shim-host"
#define CB_PRELOAD_ROLE_LAUNCHER "--shim-launcher"

#endif
