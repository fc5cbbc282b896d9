// viewer buffer|texture: shows five frames in a window, through OpenGL interop. In frame n each
// pixel makes n loads. It prints the colour that OpenGL has for the last frame's pixel (5, 3).
#define GL_GLEXT_PROTOTYPES
#include <GL/glut.h>
#include <cuda_gl_interop.h>

#include <cstdio>
#include <cstdlib>

constexpr int width = 64, height = 32;

__global__ void shade(const int* volume, int steps, uchar4* frame, cudaSurfaceObject_t surface) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
            y = static_cast<int>(blockIdx.y);
  int blue = 0;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) blue += volume[step * width + x] & 15;
  const uchar4 colour = make_uchar4(4 * x, 8 * y, blue, 255);
  if (frame != nullptr) {
    frame[y * width + x] = colour;
  } else {
    surf2Dwrite(colour, surface, 4 * x, y);
  }
}

static void require(cudaError_t status) {
  if (status != cudaSuccess) std::puts(cudaGetErrorName(status)), std::exit(1);
}

int main(int count, char** words) {
  const bool has_buffer = words[1][0] == 'b';
  glutInit(&count, words);
  glutInitWindowSize(width, height);
  glutCreateWindow("viewer");
  GLuint buffer = 0, texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, width, height);
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
  glBufferData(GL_PIXEL_UNPACK_BUFFER, sizeof(uchar4[width * height]), nullptr, GL_STREAM_DRAW);
  cudaGraphicsResource_t resource = nullptr;
  require(has_buffer ? cudaGraphicsGLRegisterBuffer(&resource, buffer,
                                                    cudaGraphicsRegisterFlagsWriteDiscard)
                     : cudaGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D,
                                                   cudaGraphicsRegisterFlagsSurfaceLoadStore));
  int* volume = nullptr;
  require(cudaMalloc(&volume, sizeof(int[8 * width])));
  require(cudaMemset(volume, 10, sizeof(int[8 * width])));

  for (int steps = 1; steps <= 5; ++steps) {
    void* frame = nullptr;
    size_t bytes = 0;
    cudaResourceDesc target{};
    cudaSurfaceObject_t surface = 0;
    require(cudaGraphicsMapResources(1, &resource));
    require(has_buffer
                ? cudaGraphicsResourceGetMappedPointer(&frame, &bytes, resource)
                : cudaGraphicsSubResourceGetMappedArray(&target.res.array.array, resource, 0, 0));
    if (!has_buffer) require(cudaCreateSurfaceObject(&surface, &target));
    shade<<<dim3(width / 32, height), 32>>>(volume, steps, static_cast<uchar4*>(frame), surface);
    require(cudaStreamSynchronize(nullptr));
    if (!has_buffer) require(cudaDestroySurfaceObject(surface));
    require(cudaGraphicsUnmapResources(1, &resource));
    if (has_buffer)
      glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
  }
  uchar4 shown[height][width] = {};
  glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, shown);
  std::printf("%d %d %d %u\n", shown[3][5].x, shown[3][5].y, shown[3][5].z, glGetError());
  require(cudaGraphicsUnregisterResource(resource));
}
