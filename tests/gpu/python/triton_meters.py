"""Meters count modulo 2^32; the signed change of each is clamped to the range of an int."""
import sys

import torch
import triton
import triton.language as tl

N = 128


@triton.jit
def tick(meter, usage, change, N: tl.constexpr):
    t = tl.arange(0, N)
    old = tl.load(meter + t)
    now = tl.load(usage + t) + old
    tl.store(meter + t, now)
    d = tl.inline_asm_elementwise("sub.sat.s32 $0, $1, $2;", "=r,r,r", [now, old], tl.int32, True, 1)
    tl.store(change + t, d)


def signed(x):
    return (x + 2**31) % 2**32 - 2**31


before = [signed(i * 0x9E3779B9) for i in range(N)]
used = [signed(i * 0x00C4B2A1) for i in range(N)]
meter, usage, change = (torch.tensor(x, dtype=torch.int32).cuda() for x in (before, used, [0] * N))
tick[(1,)](meter, usage, change, N)
want = [max(-(2**31), min(2**31 - 1, signed(b + u) - b)) for b, u in zip(before, used)]
wrong = sum(got != wanted for got, wanted in zip(change.tolist(), want))
print(wrong, "meters are wrong")
sys.exit(wrong != 0)
