#!/usr/bin/env bash
# What one more cell of a project costs, beside an incremental make of the same change: another
# ptxas level. The project has $HOST_FILES C++ files and $CUDA_FILES CUDA files.
# shellcheck source=bench/common.bash
. "${BASH_SOURCE[0]%/*}/common.bash"

HOST_FILES=${HOST_FILES:-40}
CUDA_FILES=${CUDA_FILES:-10}

write_sources() {
    local i
    for ((i = 1; i <= HOST_FILES; i++)); do
        cat >"p/host$i.cpp" <<END
#include <map>
#include <string>
#include <vector>
std::size_t distinct$i(const std::vector<std::string> &words)
{
    std::map<std::string, int> counts;
    for (const auto &word : words)
        counts[word] += $i;
    return counts.size();
}
END
    done
    echo 'int main() { return 0; }' >>p/host1.cpp
    for ((i = 1; i <= CUDA_FILES; i++)); do
        cat >"p/device$i.cu" <<END
#include <vector>
__global__ void smooth$i(float *x, int n)
{
    for (int j = threadIdx.x + 1; j < n - 1; j += blockDim.x)
        x[j] = sinf(x[j - 1] + x[j + 1]) / $i;
}
void run$i(std::vector<float> &x)
{
    float *copy;
    cudaMalloc(&copy, x.size() * sizeof(float));
    cudaMemcpy(copy, x.data(), x.size() * sizeof(float), cudaMemcpyDefault);
    smooth$i<<<1, 64>>>(copy, x.size());
}
END
    done
}

write_project() {
    mkdir p
    write_sources
    cat >p/Makefile <<'END'
app: $(patsubst %,%.o,$(wildcard *.cpp *.cu))
	nvcc -arch=sm_90 $^ -o $@
%.cpp.o: %.cpp
	g++ -O2 -c $< -o $@
%.cu.o: %.cu
	nvcc -O2 -arch=sm_90 -c $< -o $@
END
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(p CXX CUDA)
file(GLOB sources *.cpp *.cu)
add_executable(app ${sources})
target_compile_options(app PRIVATE -O2)
END
}

# sweep CASE VALUES
sweep() {
    printf 'axes: {ptxas: [%s]}\ncases: [{name: p, %s}]\n' "$2" "$1" >m.yaml
    timed "$CUDABISECT" run m.yaml --build-only -j "$JOBS" --cache-dir cache
}

# measure NAME CASE FOLDER: FOLDER is a copy of the project in which make can be run. A sweep of one
# cell is taken from a sweep of three, which leaves out what a run does only once.
measure() {
    timed make -C "$3" -j "$JOBS"
    touch own/*.cu
    NVCC_APPEND_FLAGS='-Xptxas -O1' timed make -C "$3" -j "$JOBS"
    local make_wall=$wall make_cpu=$cpu
    sweep "$2" '""'
    sweep "$2" '""'
    local one_wall=$wall one_cpu=$cpu
    sweep "$2" '"", -Xptxas -O1, -Xptxas -O2'
    wall=$(calc "($wall - $one_wall) / 2") cpu=$(calc "($cpu - $one_cpu) / 2")
    printf '%-6s a further cell %.2f s (%.2f s of CPU), incremental make %.2f s (%.2f s): %.2f times\n' \
        "$1" "$wall" "$cpu" "$make_wall" "$make_cpu" "$(calc "$wall / $make_wall")"
    rm -r cache
}

heading "A project of $HOST_FILES C++ and $CUDA_FILES CUDA files, with another ptxas level"
write_project
cp -R p own
measure Make 'dir: p, build: make -j' own
timed cmake -S own -B build -G 'Unix Makefiles'
measure CMake 'cmake: p, generator: Unix Makefiles' build
