#!/bin/sh
# Programs that are already built, programs with no test, and a launch that is sent by itself.
set -eu
. tests/gpu/lib/checks.sh

explanation=cases.0.explanation
good='-Xptxas -O0'

cat >"$RESULTS/blas.cu" <<'END'
#include <cublas_v2.h>
__global__ void fill(float *x) { x[threadIdx.x] = 1; }
int main()
{
    float *x, sum;
    cublasHandle_t blas;
    cudaMalloc(&x, 1024);
    fill<<<1, 256>>>(x);
    return cublasCreate(&blas) || cublasSasum(blas, 256, x, 1, &sum) || sum == 256;
}
END
sed 's/return wrong != 0;/return 0;/' tests/gpu/explain/late_step.cu >"$RESULTS/untested.cu"
mkdir "$RESULTS/writer"
cp reproducers/three_kernels.cu reproducers/check.h "$RESULTS/writer"
nvcc -arch=sm_90 -lineinfo tests/gpu/explain/late_step.cu -o "$RESULTS/late" &
nvcc -arch=sm_90 reproducers/three_kernels.cu -o "$RESULTS/three" &
nvcc -gencode arch=compute_90,code=sm_90 reproducers/three_kernels.cu -o "$RESULTS/bare" &
wait

start late_step explain --good "$good" --bundle "$RESULTS/report" --bundle-launch -- "$RESULTS/late"
start ladder ladder -- "$RESULTS/three"
start no_ptx ladder -- "$RESULTS/bare"
start untested explain "$RESULTS/untested.cu" --flags '-arch=sm_90 -DSTEPS=1500' --good "$good" \
    --compare-launches
start to_file explain --dir "$RESULTS/writer" --build 'nvcc three_kernels.cu -o app' \
    --run './app >result.txt 2>&1; true' --compare-file result.txt --flags -arch=sm_90 --good "$good"
start library bisect "$RESULTS/blas.cu" --flags '-arch=sm_90 -lcublas' --good "$good"
finish

for name in late_step untested; do
    expect_field $name $explanation.kernels overshoot
    expect_field $name $explanation.launch.number 1401
    expect_match $name $explanation.lines.0.text 'max.max.-'
done
expect_field to_file cases.0.findings.0.signature 'output differs'
expect_match to_file $explanation.lines.0.text 'max.max.-'
expect_field untested cases.0.findings.0.signature 'launch differs'
expect_equal "the launch that is sent shows both sides" \
    "$("$RESULTS/report/launch/replay.sh" | sed -n 's/.*module: //p' | paste -s -d /)" \
    'the result is the recorded one/the result differs'
expect_field ladder cases.0.findings.0.flags "$good"
expect_field ladder stats.builds 0
expect_status no_ptx 2
check "no_ptx is told how to embed PTX" grep -q code=compute_XX "$RESULTS/no_ptx/log"
expect_match library cases.0.notes 'No option reached [0-9]+ of .* libcublas'
