// Calls that a subject may link, and that leave it unchecked if it makes them. With any other that
// the stand-in lacks, the subject cannot be loaded at all.
#pragma once

#include "state.cuh"

// It is defined by the name of its symbol, and so needs no header's types.
#define REFUSED(name)                                                                              \
    extern "C" int refused_##name() __asm__(#name);                                                \
    int refused_##name() {                                                                         \
        return refuse(#name);                                                                      \
    }

REFUSED(cudaLaunchCooperativeKernel)
REFUSED(cudaLaunchHostFunc)
REFUSED(cudaStreamAddCallback)
REFUSED(cudaEventElapsedTime)
REFUSED(cudaOccupancyMaxActiveClusters)
REFUSED(cudaOccupancyMaxPotentialClusterSize)
REFUSED(cudaGetDriverEntryPoint)
REFUSED(cudaGetDriverEntryPointByVersion)
REFUSED(cudaDeviceReset)
REFUSED(cudaSetDeviceFlags)
REFUSED(cudaProfilerStart)
REFUSED(cudaProfilerStop)

REFUSED(cudaMallocManaged)
REFUSED(cudaMemAdvise)
REFUSED(cudaMemPrefetchAsync)
REFUSED(cudaMallocHost)
REFUSED(cudaHostAlloc)
REFUSED(cudaFreeHost)
REFUSED(cudaHostRegister)
REFUSED(cudaHostUnregister)
REFUSED(cudaHostGetDevicePointer)
REFUSED(cudaPointerGetAttributes)
REFUSED(cudaMallocPitch)
REFUSED(cudaMemset2DAsync)
REFUSED(cudaMemcpyPeerAsync)
REFUSED(cudaDeviceCanAccessPeer)
REFUSED(cudaDeviceEnablePeerAccess)
REFUSED(cudaDeviceDisablePeerAccess)
REFUSED(cudaCreateChannelDesc)
REFUSED(cudaCreateTextureObject)
REFUSED(cudaDestroyTextureObject)

REFUSED(cudaStreamBeginCapture)
REFUSED(cudaStreamEndCapture)
REFUSED(cudaGraphCreate)
REFUSED(cudaGraphAddKernelNode)
REFUSED(cudaGraphInstantiate)
REFUSED(cudaGraphInstantiateWithFlags)
REFUSED(cudaGraphLaunch)
REFUSED(cudaGraphExecUpdate)
REFUSED(cudaGraphExecDestroy)
REFUSED(cudaGraphDestroy)

// The ways into the driver, and into libraries whose kernels are not PTX of the subject's.
REFUSED(cuInit)
REFUSED(cuModuleLoadData)
REFUSED(cuLaunchKernel)
REFUSED(cuTensorMapEncodeTiled)
REFUSED(cudnnCreate)
REFUSED(cublasCreate_v2)
REFUSED(cublasLtCreate)
REFUSED(curandCreateGenerator)
