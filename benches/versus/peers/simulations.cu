// The textbook forms of heat diffusion and all-pairs gravity. Each C function returns a cudaError_t.

// A thread for each cell, which reads its five values through a clamping texture.
__global__ void heat_step(cudaTextureObject_t plate, float *next, int side) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  float here = tex2D<float>(plate, column, row);
  float around = tex2D<float>(plate, column - 1, row) + tex2D<float>(plate, column + 1, row) +
                 tex2D<float>(plate, column, row - 1) + tex2D<float>(plate, column, row + 1);
  next[row * side + column] = here + 0.25f * (around - 4 * here);
}

constexpr int TILE = 256;

// A thread for each body. The block brings the others through shared memory, a tile at a time.
__global__ void all_pairs(const float4 *bodies, float4 *accelerations, int count) {
  __shared__ float4 tile[TILE];
  int index = blockIdx.x * TILE + threadIdx.x;
  float4 body = bodies[index], sum = {};
  for (int first = 0; first < count; first += TILE) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 32
    for (int place = 0; place < TILE; place++) {
      float4 other = tile[place];
      float x = other.x - body.x, y = other.y - body.y, z = other.z - body.z;
      float nearness = rsqrtf(x * x + y * y + z * z + 1e-4f);
      float strength = other.w * nearness * nearness * nearness;
      sum.x += strength * x;
      sum.y += strength * y;
      sum.z += strength * z;
    }
    __syncthreads();
  }
  accelerations[index] = sum;
}

extern "C" {

// A texture over a square plate, whose side must be a multiple of 32.
int plate_texture(float *plate, int side, cudaTextureObject_t *texture) {
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {plate, cudaCreateChannelDesc<float>(), (size_t)side, (size_t)side, side * sizeof(float)};
  cudaTextureDesc clamped = {{cudaAddressModeClamp, cudaAddressModeClamp}};
  return cudaCreateTextureObject(texture, &resource, &clamped, nullptr);
}

int heat(cudaTextureObject_t plate, float *next, int side, cudaStream_t stream) {
  heat_step<<<dim3(side / 32, side / 8), dim3(32, 8), 0, stream>>>(plate, next, side);
  return cudaGetLastError();
}

// The count must be a multiple of the tile.
int nbody(const float4 *bodies, float4 *accelerations, int count, cudaStream_t stream) {
  all_pairs<<<count / TILE, TILE, 0, stream>>>(bodies, accelerations, count);
  return cudaGetLastError();
}
}
