// The one place where the stb libraries are compiled.
#include <cstdlib>

#include "io/png.hpp"

#define STBI_MALLOC(bytes) ((bytes) <= io::png_block_limit ? std::malloc(bytes) : nullptr)
#define STBI_REALLOC(block, bytes) \
  ((bytes) <= io::png_block_limit ? std::realloc(block, bytes) : nullptr)
#define STBI_FREE(block) std::free(block)
#define STBI_ONLY_PNG
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>

#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>
