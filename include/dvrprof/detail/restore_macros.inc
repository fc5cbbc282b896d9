// Undoes hide_macros.inc.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("small")
#pragma GCC diagnostic pop
