/* No profiler listens to the emulator. */
inline void nvtxRangePushA(const char * /* name */) {}
inline void nvtxRangePop() {}
