// Write a GPU buffer to a file through cuFile and read it back. Usage: gds FILE MEGABYTES
// With no arguments it only says which libcufile it loaded, which needs no driver.
#include <cuda_runtime_api.h>
#include <cufile.h>
#include <dlfcn.h>

#include "round_trip.h"

static void must(const char *step, cudaError_t code) {
    if (code != cudaSuccess) fail(step, cudaGetErrorString(code));
}

static void must(const char *step, CUfileError_t status) {
    if (status.err != CU_FILE_SUCCESS) fail(step, cufileop_status_error(status.err));
}

static void must_move(const char *step, ssize_t done, size_t size) {
    if (done == -1) fail(step, strerror(errno));
    if (done < 0) fail(step, cufileop_status_error((CUfileOpError)-done));
    if ((size_t)done != size) fail(step, "too few bytes were moved");
}

int main(int argc, char **argv) {
    Dl_info library;
    if (!dladdr(dlsym(RTLD_NEXT, "cuFileDriverOpen"), &library)) fail("dladdr", "libcufile is not loaded");
    printf("library=%s\n", library.dli_fname);
    if (argc != 3) return 0;

    size_t size = (size_t)atol(argv[2]) * MEGABYTE;
    char *written = patterned_buffer(size), *back = zeroed_buffer(size);
    void *on_gpu;
    must("cudaMalloc", cudaMalloc(&on_gpu, size));
    must("cudaMemcpy", cudaMemcpy(on_gpu, written, size, cudaMemcpyHostToDevice));
    must("cudaDeviceSynchronize", cudaDeviceSynchronize());
    must("cuFileDriverOpen", cuFileDriverOpen());

    CUfileDescr_t description;
    memset(&description, 0, sizeof description);
    description.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD;
    description.handle.fd = open_file(argv[1], back);
    CUfileHandle_t handle;
    must("cuFileHandleRegister", cuFileHandleRegister(&handle, &description));
    // Where the GPU's BAR is too small to register the buffer, cuFile uses its own.
    bool registered = cuFileBufRegister(on_gpu, size, 0).err == CU_FILE_SUCCESS;

    double started = now();
    must_move("cuFileWrite", cuFileWrite(handle, on_gpu, size, 0, 0), size);
    if (fsync(description.handle.fd)) fail("fsync", strerror(errno));
    double write_time = now() - started;

    must("cudaMemset", cudaMemset(on_gpu, 0, size));
    must("cudaDeviceSynchronize", cudaDeviceSynchronize());
    started = now();
    must_move("cuFileRead", cuFileRead(handle, on_gpu, size, 0, 0), size);
    double read_time = now() - started;
    must("cudaMemcpy", cudaMemcpy(back, on_gpu, size, cudaMemcpyDeviceToHost));
    report(written, back, size, write_time, read_time);

    if (registered) cuFileBufDeregister(on_gpu);
    cuFileHandleDeregister(handle);
    cuFileDriverClose();
    return 0;
}
