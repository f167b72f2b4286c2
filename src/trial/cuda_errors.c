#include "cuda_errors.h"

#include "cudabisect/intern.h"

#include <string.h>

#define RUNTIME_PREFIX "cudaError"
#define DRIVER_PREFIX "CUDA_ERROR_"

/* The runtime's errors, less the prefix. A list and not a pattern, since programs also print names
 * of their own, such as cudaErrorCheck. NotReady is left out: it is an answer, not an error. */
static const char names[] =
    "InvalidValue MemoryAllocation InitializationError CudartUnloading ProfilerDisabled "
    "ProfilerNotInitialized ProfilerAlreadyStarted ProfilerAlreadyStopped InvalidConfiguration "
    "InvalidPitchValue InvalidSymbol InvalidHostPointer InvalidDevicePointer InvalidTexture "
    "InvalidTextureBinding InvalidChannelDescriptor InvalidMemcpyDirection AddressOfConstant "
    "TextureFetchFailed TextureNotBound SynchronizationError InvalidFilterSetting "
    "InvalidNormSetting MixedDeviceExecution NotYetImplemented MemoryValueTooLarge StubLibrary "
    "InsufficientDriver CallRequiresNewerDriver InvalidSurface DuplicateVariableName "
    "DuplicateTextureName DuplicateSurfaceName DevicesUnavailable IncompatibleDriverContext "
    "MissingConfiguration PriorLaunchFailure LaunchMaxDepthExceeded LaunchFileScopedTex "
    "LaunchFileScopedSurf SyncDepthExceeded LaunchPendingCountExceeded InvalidDeviceFunction "
    "NoDevice InvalidDevice DeviceNotLicensed SoftwareValidityNotEstablished StartupFailure "
    "InvalidKernelImage DeviceUninitialized MapBufferObjectFailed UnmapBufferObjectFailed "
    "ArrayIsMapped AlreadyMapped NoKernelImageForDevice AlreadyAcquired NotMapped "
    "NotMappedAsArray NotMappedAsPointer ECCUncorrectable UnsupportedLimit DeviceAlreadyInUse "
    "PeerAccessUnsupported InvalidPtx InvalidGraphicsContext NvlinkUncorrectable "
    "JitCompilerNotFound UnsupportedPtxVersion JitCompilationDisabled UnsupportedExecAffinity "
    "UnsupportedDevSideSync Contained InvalidSource FileNotFound SharedObjectSymbolNotFound "
    "SharedObjectInitFailed OperatingSystem InvalidResourceHandle IllegalState LossyQuery "
    "SymbolNotFound IllegalAddress LaunchOutOfResources LaunchTimeout "
    "LaunchIncompatibleTexturing PeerAccessAlreadyEnabled PeerAccessNotEnabled "
    "SetOnActiveProcess ContextIsDestroyed Assert TooManyPeers HostMemoryAlreadyRegistered "
    "HostMemoryNotRegistered HardwareStackError IllegalInstruction MisalignedAddress "
    "InvalidAddressSpace InvalidPc LaunchFailure CooperativeLaunchTooLarge TensorMemoryLeak "
    "NotPermitted NotSupported SystemNotReady SystemDriverMismatch CompatNotSupportedOnDevice "
    "MpsConnectionFailed MpsRpcFailure MpsServerNotReady MpsMaxClientsReached "
    "MpsMaxConnectionsReached MpsClientTerminated CdpNotSupported CdpVersionMismatch "
    "StreamCaptureUnsupported StreamCaptureInvalidated StreamCaptureMerge "
    "StreamCaptureUnmatched StreamCaptureUnjoined StreamCaptureIsolation StreamCaptureImplicit "
    "CapturedEvent StreamCaptureWrongThread Timeout GraphExecUpdateFailure ExternalDevice "
    "InvalidClusterSize FunctionNotLoaded InvalidResourceType InvalidResourceConfiguration "
    "Unknown ApiFailureBase ";

/* The driver's names that are not the runtime's in capitals. */
static const struct {
    const char *driver, *name;
} aliases[] = {
    { "OUT_OF_MEMORY", "MemoryAllocation" },
    { "NOT_INITIALIZED", "InitializationError" },
    { "DEVICE_UNAVAILABLE", "DevicesUnavailable" },
    { "INVALID_IMAGE", "InvalidKernelImage" },
    { "NO_BINARY_FOR_GPU", "NoKernelImageForDevice" },
    { "INVALID_HANDLE", "InvalidResourceHandle" },
    { "NOT_FOUND", "SymbolNotFound" },
    { "LAUNCH_FAILED", "LaunchFailure" },
    { "CONTEXT_ALREADY_IN_USE", "DeviceAlreadyInUse" },
    { "INVALID_CONTEXT", "DeviceUninitialized" },
    { "DEINITIALIZED", "CudartUnloading" },
};

/* Only those that a program would not print for reasons of its own. One that is `english` could be
 * part of a sentence, and counts only where it is not. */
static const struct {
    const char *name, *message;
    gboolean english;
} messages[] = {
    { "IllegalAddress", "an illegal memory access was encountered", FALSE },
    { "IllegalInstruction", "an illegal instruction was encountered", FALSE },
    { "MisalignedAddress", "misaligned address", TRUE },
    { "InvalidAddressSpace", "operation not supported on global/shared address space", FALSE },
    { "InvalidPc", "invalid program counter", TRUE },
    { "HardwareStackError", "hardware stack error", TRUE },
    { "LaunchFailure", "unspecified launch failure", FALSE },
    { "LaunchTimeout", "the launch timed out and was terminated", FALSE },
    { "Assert", "device-side assert triggered", FALSE },
    { "ECCUncorrectable", "uncorrectable ECC error encountered", FALSE },
    { "NvlinkUncorrectable", "uncorrectable NVLink error detected during the execution", FALSE },
    { "NoDevice", "no CUDA-capable device is detected", FALSE },
    { "InsufficientDriver", "CUDA driver version is insufficient for CUDA runtime version", FALSE },
    { "DevicesUnavailable", "CUDA-capable device(s) is/are busy or unavailable", FALSE },
    { "DeviceAlreadyInUse", "exclusive-thread device already in use by a different thread", FALSE },
    { "StubLibrary", "CUDA driver is a stub library", FALSE },
    { "SystemDriverMismatch", "system has unsupported display driver / cuda driver combination",
      FALSE },
    { "CompatNotSupportedOnDevice", "forward compatibility was attempted on non supported HW",
      FALSE },
    { "CallRequiresNewerDriver", "API call is not supported in the installed CUDA driver", FALSE },
    { "NoKernelImageForDevice", "no kernel image is available for execution on the device", FALSE },
    { "UnsupportedPtxVersion", "the provided PTX was compiled with an unsupported toolchain",
      FALSE },
    { "InvalidDeviceFunction", "invalid device function", FALSE },
    { "MissingConfiguration", "__global__ function call is not configured", FALSE },
    { "InvalidConfiguration", "invalid configuration argument", FALSE },
    { "LaunchOutOfResources", "too many resources requested for launch", FALSE },
    { "CooperativeLaunchTooLarge", "too many blocks in cooperative launch", FALSE },
    { "InvalidClusterSize", "a kernel launch error has occurred due to cluster misconfiguration",
      FALSE },
    { "InvalidSymbol", "invalid device symbol", FALSE },
    { "SymbolNotFound", "named symbol not found", TRUE },
    { "InvalidKernelImage", "device kernel image is invalid", FALSE },
    { "InvalidPtx", "a PTX JIT compilation failed", FALSE },
    { "JitCompilerNotFound", "PTX JIT compiler library not found", FALSE },
    { "InvalidDevice", "invalid device ordinal", FALSE },
    { "InvalidDevicePointer", "invalid device pointer", FALSE },
    { "InvalidPitchValue", "invalid pitch argument", FALSE },
    { "InvalidMemcpyDirection", "invalid copy direction for memcpy", FALSE },
    { "InvalidResourceHandle", "invalid resource handle", TRUE },
    { "StreamCaptureUnsupported", "operation not permitted when stream is capturing", FALSE },
    { "StreamCaptureInvalidated", "operation failed due to a previous error during capture",
      FALSE },
    { "PeerAccessUnsupported", "peer access is not supported between these two devices", FALSE },
    { "DevicesUnavailable", "all CUDA-capable devices are busy or unavailable", FALSE },
};

static const struct {
    const char *name;
    CbCudaErrorKind kind;
} kinds[] = {
    { "IllegalAddress", CB_CUDA_FAULT },
    { "IllegalInstruction", CB_CUDA_FAULT },
    { "MisalignedAddress", CB_CUDA_FAULT },
    { "InvalidAddressSpace", CB_CUDA_FAULT },
    { "InvalidPc", CB_CUDA_FAULT },
    { "HardwareStackError", CB_CUDA_FAULT },
    { "LaunchFailure", CB_CUDA_FAULT },
    { "LaunchTimeout", CB_CUDA_FAULT },
    { "Assert", CB_CUDA_FAULT },
    { "ECCUncorrectable", CB_CUDA_FAULT },
    { "NvlinkUncorrectable", CB_CUDA_FAULT },
    { "Contained", CB_CUDA_FAULT },
    { "Unknown", CB_CUDA_FAULT },
    { "InitializationError", CB_CUDA_FAULT },
    { "NoDevice", CB_CUDA_ABSENT },
    { "InsufficientDriver", CB_CUDA_ABSENT },
    { "DevicesUnavailable", CB_CUDA_ABSENT },
    { "DeviceAlreadyInUse", CB_CUDA_ABSENT },
    { "StubLibrary", CB_CUDA_ABSENT },
    { "SystemDriverMismatch", CB_CUDA_ABSENT },
    { "CompatNotSupportedOnDevice", CB_CUDA_ABSENT },
    { "CallRequiresNewerDriver", CB_CUDA_ABSENT },
    { "SystemNotReady", CB_CUDA_ABSENT },
    { "NoKernelImageForDevice", CB_CUDA_NO_IMAGE },
    { "UnsupportedPtxVersion", CB_CUDA_NO_IMAGE },
};

static const char *full_name(const char *name, gsize length)
{
    g_autofree char *full = g_strdup_printf(RUNTIME_PREFIX "%.*s", (int)length, name);
    return cb_intern(full);
}

/* The error that `word`, a name less its prefix, stands for in either API; or NULL. */
static const char *look_up(const char *word)
{
    for (guint i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(word, aliases[i].driver))
            return full_name(aliases[i].name, strlen(aliases[i].name));

    g_auto(GStrv) parts = g_strsplit(word, "_", -1);
    g_autofree char *joined = g_strjoinv("", parts);
    for (const char *name = names; *name; name = strchr(name, ' ') + 1) {
        gsize length = strcspn(name, " ");
        if (length == strlen(joined) && g_ascii_strncasecmp(name, joined, length) == 0)
            return full_name(name, length);
    }
    return NULL;
}

static gboolean is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

/* The searches below improve on `first`, so each need look no further than `first->at`. */
static const char *next_match(const char *from, const CbCudaMention *first, const char *needle)
{
    return from < first->at ? memmem(from, (gsize)(first->at - from), needle, strlen(needle))
                            : NULL;
}

static void find_name(const char *text, const char *prefix, CbCudaMention *first)
{
    for (const char *at = text; (at = next_match(at, first, prefix)); at++) {
        const char *start = at + strlen(prefix);
        const char *end = start;
        while (end < first->at && is_word_byte(*end))
            end++;
        g_autofree char *word = g_strndup(start, (gsize)(end - start));
        const char *name = look_up(word);
        if (name)
            *first = (CbCudaMention){ name, at };
    }
}

static gboolean follows_a_word(const char *text, const char *at)
{
    return at - text >= 2 && at[-1] == ' ' && g_ascii_isalpha(at[-2]);
}

CbCudaMention cb_cuda_error_find(const char *text, gsize length)
{
    CbCudaMention first = { NULL, text + length };
    find_name(text, RUNTIME_PREFIX, &first);
    find_name(text, DRIVER_PREFIX, &first);
    for (guint i = 0; i < G_N_ELEMENTS(messages); i++)
        for (const char *at = text; (at = next_match(at, &first, messages[i].message)); at++)
            if (!messages[i].english || !follows_a_word(text, at))
                first =
                    (CbCudaMention){ full_name(messages[i].name, strlen(messages[i].name)), at };
    return first;
}

CbCudaErrorKind cb_cuda_error_kind(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(name + strlen(RUNTIME_PREFIX), kinds[i].name))
            return kinds[i].kind;
    return CB_CUDA_FAILURE;
}
