// A stand-in for the driver's library, for a program that launches through that.
extern "C" int cuLaunchKernel() { return 0; }
