#include "causes.h"

#include "cudabisect/base/words.h"

CbCauseText cb_cause_text(CbCause cause)
{
    static const CbCauseText texts[] = {
        [CB_CAUSE_NONE] = { NULL, "undefined behaviour",
                            "Fix the program there. A flag that hides the bug does not remove "
                            "it." },
        [CB_CAUSE_UNDEFINED] = { NULL, "undefined behaviour",
                                 "Look for what no sanitizer sees: a pointer or reference that "
                                 "outlives its object, type punning, or a race through global "
                                 "memory." },
        [CB_CAUSE_SIGNED_OVERFLOW] = { "signed-overflow", "signed overflow",
                                       "Do the arithmetic in an unsigned or a wider type." },
        [CB_CAUSE_SHIFT] = { "shift", "a shift out of range",
                             "Keep the count below the width of the type, and shift an unsigned "
                             "value." },
        [CB_CAUSE_DIVISION] = { "division", "a division by zero, or one that overflows",
                                "Test the divisor first." },
        [CB_CAUSE_CONVERSION] = { "conversion", "a value that its type cannot hold",
                                  "Bring the value into range before it is converted or read." },
        [CB_CAUSE_OUT_OF_BOUNDS] = { "out-of-bounds", "an access out of bounds",
                                     "Check the index against the size of the array." },
        [CB_CAUSE_MISALIGNED] = { "misaligned", "a misaligned access",
                                  "Declare the memory with alignas(), or copy it with memcpy()." },
        [CB_CAUSE_MISSING_RETURN] = { "missing-return", "a missing return statement",
                                      "Return a value on every path." },
        [CB_CAUSE_DANGLING] = { "dangling", "a dangling pointer or reference",
                                "Return or keep a copy, not a pointer or a reference." },
        [CB_CAUSE_HOST_CALL] = { "host-call", "a call of a host function from device code",
                                 "Declare the function __host__ __device__, or for a constexpr one "
                                 "build with --expt-relaxed-constexpr." },
        [CB_CAUSE_UNINITIALISED] = { "uninitialised", "a read of a value that was never set",
                                     "Give it a value before it is read." },
        [CB_CAUSE_TYPE_PUNNING] = { "type-punning", "an access through a pointer of another type",
                                    "Copy the bytes with memcpy() instead of casting the pointer, "
                                    "or build that file with -fno-strict-aliasing." },
        [CB_CAUSE_RESTRICT] = { "restrict", "a __restrict__ pointer that is aliased",
                                "Remove it: that memory is also written through another pointer, "
                                "or by another thread." },
        [CB_CAUSE_INLINE_ASM] = { "inline-asm", "an asm statement with undeclared side effects",
                                  "Make it `asm volatile`, and add the clobber \"memory\"." },
        [CB_CAUSE_READ_ONLY] = { "restrict", "a read-only load of memory that the kernel writes",
                                 "Use a plain load there. __ldg() and const __restrict__ promise "
                                 "that nothing writes that memory while the kernel runs." },
        [CB_CAUSE_ASM_OPERAND] = { "inline-asm", "an asm statement with a wrong constraint",
                                   "Give each operand that it writes the constraint \"+&\"." },
        [CB_CAUSE_RACE] = { "race", "a data race",
                            "Order the accesses with __syncwarp() or __syncthreads(), or make them "
                            "atomic." },
        [CB_CAUSE_BARRIER] = { "barrier", "a barrier that not all its threads reach",
                               "Have every thread of the block, or of the mask, make the call." },
        [CB_CAUSE_STREAM_ORDER] = { "stream-order", "a missing wait for an asynchronous call",
                                    "Order what uses that memory after the call: in the same "
                                    "stream, with cudaStreamWaitEvent(), or on the host with "
                                    "cudaStreamSynchronize()." },
        [CB_CAUSE_STACK_OVERFLOW] = { "stack-overflow", "a stack overflow",
                                      "Make the recursion a loop, or raise the limit with "
                                      "cudaDeviceSetLimit(cudaLimitStackSize, BYTES)." },
        [CB_CAUSE_ODR] = { "odr", "a name with two different definitions",
                           "The linker keeps only one of them. Rename one, put each into an "
                           "unnamed namespace, or give both files the same definition." },
        [CB_CAUSE_LAUNCH] = { "launch", "a kernel launch that is refused",
                              "Launch smaller blocks or add __launch_bounds__, and check "
                              "cudaGetLastError() after each launch." },
        [CB_CAUSE_MACRO] = { "macro", "code that a macro changes between the two builds",
                             "Keep types and constants free of __CUDA_ARCH__ and other macros that "
                             "differ between builds. If that code is harmless, look for a bug that "
                             "it only hides." },
        [CB_CAUSE_ASSERTION] = { "macro", "an assertion that fails",
                                 "Find out why its condition is false. The passing side's flags "
                                 "only hide that, by removing the check." },
        [CB_CAUSE_FLOATS] = { NULL, "a change in how it is computed",
                              "Look at the values that differ. If they are close, compare with a "
                              "tolerance. If not, build that file without fast math." },
        [CB_CAUSE_FMA] = { "fma", "a multiplication fused with an addition",
                           "Compare with a tolerance, or write the product as __fmul_rn(), "
                           "__dmul_rn() or __hmul_rn(), which are never fused." },
        [CB_CAUSE_FTZ] = { "ftz", "a denormal number flushed to zero",
                           "Build that file with -ftz=false, or scale the values up." },
        [CB_CAUSE_APPROXIMATION] = { "approximation", "an approximate instruction",
                                     "Compare with a tolerance, compute that value in double, or "
                                     "build that file without fast math." },
        [CB_CAUSE_SUM_ORDER] = { "sum-order", "the order in which atomics add their values",
                                 "Compare with a tolerance, or add the values in a fixed order." },
        [CB_CAUSE_MISCOMPILE] = { "miscompile", "wrong code",
                                  "Build that file with the flags that make it pass, and report "
                                  "the bug to NVIDIA: --bundle DIR writes the report." },
    };
    return texts[cause];
}

CbCause cb_cause_of_report(const char *report)
{
    /* The first row that matches decides. */
    static const struct {
        CbCause cause;
        const char *pattern;
    } rows[] = {
        { CB_CAUSE_RACE, "Race reported|hazard detected" },
        { CB_CAUSE_BARRIER, "Barrier error|Deadlock detected|Warpgroup MMA sequence" },
        { CB_CAUSE_STACK_OVERFLOW, "^stack.overflow" },
        { CB_CAUSE_UNINITIALISED, "uninitialized|used before its value is set" },
        { CB_CAUSE_MISALIGNED, "is misaligned|misaligned (address|access)" },
        { CB_CAUSE_OUT_OF_BOUNDS, "^Invalid (__\\w+__|managed|atomic|Tensor Memory)" },
        { CB_CAUSE_DANGLING,
          "use-after-|returning (pointer|reference) to local|-W(dangling|return-stack)" },
        { CB_CAUSE_HOST_CALL, "calling a (constexpr )?__host__ function" },
        { CB_CAUSE_MISSING_RETURN,
          "missing return|reached the end of a value-returning|-Wreturn-type" },
        { CB_CAUSE_SHIFT, "\\bshift\\b" },
        { CB_CAUSE_DIVISION, "\\bdivision\\b" },
        { CB_CAUSE_SIGNED_OVERFLOW, "signed integer overflow|negation of" },
        { CB_CAUSE_CONVERSION, "outside the range of representable|not a valid value" },
        { CB_CAUSE_OUT_OF_BOUNDS,
          "out.of.(bounds|range)|buffer-(over|under)flow|insufficient space|-Warray-bounds" },
    };
    /* The user's own names are in frames and in quotes, and could match any row. */
    g_autofree char *words = cb_word_substitute(
        report, "^ +(at|and|(Device|Host) Frame)\\b.*|\"[^\"\n]*\"|'[^'\n]*'", "");
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++)
        if (g_regex_match_simple(rows[i].pattern, words, G_REGEX_RAW | G_REGEX_CASELESS, 0))
            return rows[i].cause;
    return CB_CAUSE_NONE;
}

gboolean cb_cause_outlives_cicc(CbCause cause)
{
    return cause != CB_CAUSE_SIGNED_OVERFLOW && cause != CB_CAUSE_SHIFT &&
           cause != CB_CAUSE_CONVERSION;
}

gboolean cb_cause_is_decisive(CbCause cause)
{
    return cause == CB_CAUSE_OUT_OF_BOUNDS || cause == CB_CAUSE_DANGLING ||
           cause == CB_CAUSE_MISSING_RETURN || cause == CB_CAUSE_DIVISION;
}
