// The textbook ray tracer: every pixel tests every sphere, from constant memory. Each function returns a cudaError_t.
struct Sphere {
  float3 center;
  float radius;
  float3 color;
};

__constant__ Sphere scene[1024];

__global__ void draw(uchar4 *picture, int side) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  float x = column + 0.5f - side / 2, y = side / 2 - row - 0.5f, nearest = -INFINITY;
  float3 level = {};
  for (const Sphere &sphere : scene) {
    float dx = x - sphere.center.x, dy = y - sphere.center.y;
    float squared = sphere.radius * sphere.radius - dx * dx - dy * dy;
    if (squared <= 0) continue;
    float bulge = sqrtf(squared), shade = 255 * bulge / sphere.radius;
    if (sphere.center.z + bulge > nearest) {
      nearest = sphere.center.z + bulge;
      level = {sphere.color.x * shade, sphere.color.y * shade, sphere.color.z * shade};
    }
  }
  picture[row * side + column] = make_uchar4(level.x + 0.5f, level.y + 0.5f, level.z + 0.5f, 255);
}

extern "C" {

// Takes 1,024 spheres from the host.
int load_scene(const Sphere *spheres) { return cudaMemcpyToSymbol(scene, spheres, sizeof scene); }

// The side must be a multiple of 16.
int render(uchar4 *picture, int side, cudaStream_t stream) {
  draw<<<dim3(side / 16, side / 16), dim3(16, 16), 0, stream>>>(picture, side);
  return cudaGetLastError();
}
}
