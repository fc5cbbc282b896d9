# Turns <NAME>.ptx into <NAME>.cpp, in the current folder.
file(READ ${NAME}.ptx text)
file(WRITE ${NAME}.cpp "namespace instrument {\nconst char* ${NAME}() { return R\"ptx(${text})ptx\"; }\n}\n")
