// Each public header begins with this and ends with restore_macros.inc. Other libraries define
// macros of these names, which would break dvrprof and the headers that it includes.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("small")
#undef min
#undef max
#undef small
