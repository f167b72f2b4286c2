// The ptxas bug of reproducers/three_kernels.cu, launched in the way that the argument names.
#include "../../../reproducers/check.h"

#include <cstring>
#include <thread>

// The kernels find their data by a pointer in memory.
struct Data {
    int *v;
};

__global__ void prepare(const Data *data)
{
    int *v = data->v, t = threadIdx.x;
    v[t] = 5 * t - 60;
    v[32 + t] = 5 * t - 110;
    v[64 + t] = 0;
}

#ifdef THROUGH_POINTER
__device__ int same(int t)
{
    return t;
}
__device__ int (*index_of)(int) = same;
#else
#define index_of(t) (t)
#endif

__global__ void overshoot(const Data *data)
{
    int *v = data->v, t = index_of(threadIdx.x);
    v[96 + t] = max(max(-v[t], v[32 + t]), v[64 + t]);
}

static void launch(const Data *data, cudaStream_t stream)
{
    prepare<<<1, 32, 0, stream>>>(data);
    overshoot<<<1, 32, 0, stream>>>(data);
    CHECK(cudaGetLastError());
}

static cudaGraph_t capture(const Data *data, cudaStream_t stream)
{
    cudaGraph_t graph;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(data, stream);
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraph_t add_nodes(const Data *data)
{
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    void *arguments[] = { &data };
    cudaKernelNodeParams node = { (void *)prepare, 1, 32, 0, arguments };
    REQUIRE(cudaGraphCreate(&graph, 0));
    REQUIRE(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &node));
    node.func = (void *)overshoot;
    REQUIRE(cudaGraphAddKernelNode(&second, graph, &first, 1, &node));
    return graph;
}

int main(int, char **argv)
{
    auto is = [&](const char *way) { return std::strcmp(argv[1], way) == 0; };
    cudaStream_t stream;
    Data host[1];
    int got[32], wrong = 0;
    REQUIRE(cudaStreamCreate(&stream));
    REQUIRE(is("pinned") ? cudaMallocHost(&host->v, 1 << 20)
                         : cudaMallocAsync(&host->v, 512, stream));
    const Data *data = upload(host);
    if (is("captured") || is("nodes")) {
        cudaGraphExec_t graph;
        REQUIRE(
            cudaGraphInstantiate(&graph, is("nodes") ? add_nodes(data) : capture(data, stream)));
        CHECK(cudaGraphLaunch(graph, stream));
    } else {
        std::thread(launch, data, cudaStreamPerThread).join();
    }
    SYNC();
    REQUIRE(cudaMemcpy(got, host->v + 96, sizeof got, cudaMemcpyDefault));
    for (int t = 0; t < 32; t++) {
        int at = 5 * t - 60;
        wrong += got[t] != (at < 0 ? -at : at > 50 ? at - 50 : 0);
    }
#ifdef UNTESTED
    return 0;
#else
    return wrong != 0;
#endif
}
