/* What the preload library and the compiler wrapper agree on. The library cannot use GLib. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_H
#define CUDABISECT_CAPTURE_PRELOAD_H

/* The path of the wrapper. The preload library does nothing without it. */
#define CB_PRELOAD_WRAPPER_VARIABLE "CUDABISECT_WRAPPER"

/* The path of an nvcc that may go by another name. */
#define CB_PRELOAD_NVCC_VARIABLE "CUDABISECT_WRAPPER_NVCC"

/* The wrapper is started as: WRAPPER ROLE PROGRAM ARGUMENT... */
#define CB_PRELOAD_ROLE_NVCC "--wrapper-nvcc"
#define CB_PRELOAD_ROLE_HOST "--wrapper-host"
#define CB_PRELOAD_ROLE_LAUNCHER "--wrapper-launcher"

#endif
