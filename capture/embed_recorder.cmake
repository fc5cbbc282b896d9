# Turns recorder.ptx into recorder_ptx.cpp, in the current folder.
file(READ recorder.ptx text)
file(WRITE recorder_ptx.cpp "namespace instrument {\nconst char* recorder_ptx() { return R\"ptx(${text})ptx\"; }\n}\n")
