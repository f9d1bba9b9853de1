// SiLU, by the GPU's quick exponential and division.
#ifndef KERNELS_CUDA_SILU_CUH
#define KERNELS_CUDA_SILU_CUH

struct Silu {
    float value, slope;

    __device__ explicit Silu(float at) {
        float sigmoid = __fdividef(1, 1 + __expf(-at));
        value = at * sigmoid;
        slope = sigmoid + value * (1 - sigmoid);
    }
};

#endif
