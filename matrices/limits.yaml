# Numbers as verdicts. Every cell computes the right result, but -maxrregcount=32 makes the kernel
# spill, and -G makes it slow. The spill shows without a GPU.
flags: -arch=sm_native
axes:
  device: ["", -lineinfo, -maxrregcount=32, -G]
metrics: {kernel_ms: "kernel: ([0-9.]+) ms"}
limits: [spills <= 0, time <= 1.5x, kernel_ms <= 1.5x]
cases: [../reproducers/register_spill.cu]
