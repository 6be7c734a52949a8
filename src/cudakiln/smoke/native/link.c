/* Uses one symbol of each library that DeepSpeed's I/O ops link, so that the linker has to find them all.
   It is never run: that would need a driver. */
extern int io_submit(), cuInit(), cudaFree(), cuFileDriverOpen();

int main(void) { return io_submit() + cuInit() + cudaFree() + cuFileDriverOpen(); }
