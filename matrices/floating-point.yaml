# The flags that change floating-point results by design.
flags: -arch=sm_native
axes:
  math: ["", -use_fast_math, -ftz=true, -prec-div=false -prec-sqrt=false]
  fusing: ["", -fmad=false]
cases:
  - ../reproducers/denormal.cu   # broken by one part of fast math
  - ../reproducers/fast_sine.cu  # broken by fast math, but by none of its parts
  - ../reproducers/cross_zero.cu # broken by fused multiply-adds
