#ifdef __clang__
#pragma float_control(pop)
#pragma clang diagnostic pop
#else
#pragma GCC diagnostic pop
#endif
