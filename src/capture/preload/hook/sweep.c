/* Launches the kernel of sweep.ptx, which the driver compiles. */
#include "hook.h"

__asm__(".pushsection .rodata\n"
        "sweep_ptx: .incbin \"src/capture/preload/hook/sweep.ptx\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char sweep_ptx[] __attribute__((visibility("hidden")));

_Static_assert(sizeof(CbAllocation) == 48 && sizeof(CbPiece) == 40 && CB_SWEEP_PIECES == 96,
               "sweep.ptx has these sizes");

enum { THREADS = 256, STEPS_OF_A_THREAD = 8, MAX_BLOCKS = 2048 };

int cb_sweep_finish(CbSweep *sweep)
{
    static void *library, *kernel;
    if (sweep->n_pieces == 0 || sweep->error)
        return sweep->error;
    if (!kernel) {
        sweep->error = cb_cu.LibraryLoadData(&library, sweep_ptx, NULL, NULL, 0, NULL, NULL, 0);
        if (sweep->error ||
            (sweep->error = cb_cu.LibraryGetKernel(&kernel, library, "cudabisect_sweep")))
            return sweep->error;
    }
    CbLaunchConfig config = { { 1, sweep->n_pieces, 1 }, .block = { THREADS, 1, 1 } };
    for (const CbPiece *piece = sweep->pieces; piece < sweep->pieces + sweep->n_pieces; piece++) {
        uint64_t blocks = piece->size / piece->step / THREADS / STEPS_OF_A_THREAD;
        if (blocks > config.grid[0])
            config.grid[0] = blocks < MAX_BLOCKS ? (uint32_t)blocks : MAX_BLOCKS;
    }
    CbAddress lowest = 1, highest = 0;
    if (sweep->n_allocations) {
        const CbAllocation *last = &cb_allocations[sweep->n_allocations - 1];
        lowest = cb_allocations[0].address;
        highest = last->address + last->size;
    }
    void *arguments[] = { &sweep->sums, &sweep->allocations, &sweep->n_allocations, &lowest,
                          &highest,     sweep->pieces };
    sweep->n_pieces = 0;
    return sweep->error = cb_cu.LaunchKernelEx(&config, kernel, arguments, NULL);
}

static void add_part(CbSweep *sweep, CbPiece whole, uint64_t start, uint64_t end, uint32_t step)
{
    if (sweep->n_pieces == CB_SWEEP_PIECES)
        cb_sweep_finish(sweep);
    if (start < end && !sweep->error)
        sweep->pieces[sweep->n_pieces++] = (CbPiece){
            whole.from + start,
            whole.against + start,
            whole.to ? whole.to + start : 0,
            end - start,
            step,
            whole.scans,
        };
}

void cb_sweep_add(CbSweep *sweep, CbPiece piece, bool by_bytes)
{
    bool is_aligned = (piece.from | piece.against | piece.to) % 8 == 0;
    uint64_t in_words = is_aligned && !by_bytes ? piece.size / 8 * 8 : 0;
    add_part(sweep, piece, 0, in_words, 8);
    add_part(sweep, piece, in_words, piece.size, 1);
}
