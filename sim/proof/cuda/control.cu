// Branches, calls and the address spaces.
#include <cstdio>
#include "common.cuh"

KERNEL(indices) {
    Digest d;
    for (uint3 v : {threadIdx, blockIdx, uint3(blockDim), uint3(gridDim)}) d.add(v.x), d.add(v.y), d.add(v.z);
    unsigned lane, below, above;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt; mov.u32 %2, %%lanemask_ge;" : "=r"(lane), "=r"(below), "=r"(above));
    d.add(lane), d.add(below), d.add(above), d.add(warpSize);
    out[thread_in_grid()] = d.state;
}

KERNEL(nested_loops) {
    unsigned t = thread_in_grid(), total = 0;
    for (unsigned i = 0; i < in[t] % 9; i++) {
        if ((in[t + i] & 3) == 0) continue;
        for (uint64_t n = in[t + i] % 50 + 1; n != 1; total++) {
            n = n % 2 ? 3 * n + 1 : n / 2;
            if (n == 40) goto done;
        }
        if (total > 150) break;
    }
done:
    out[t] = total;
}

KERNEL(switch_table) {
    unsigned t = thread_in_grid(), x = in[t];
    for (int round = 0; round < 6; round++) {
        switch (x % 13) {
        case 0: x += in[x % 64]; break;
        case 1: x = __brev(x); break;
        case 2: x /= 7;
        case 3: x ^= in[t + 1]; break;
        case 4: x = __popc(x) * 977; break;
        case 5: x = in[x % 128] * 3; break;
        case 6: x = __umulhi(x, x) + 1; break;
        case 7: continue;
        case 8: x = __byte_perm(x, t, 0x5140); break;
        case 9: out[t] = x; return;
        case 10: x -= in[t + 2] >> 3; break;
        default: x = ~x;
        }
    }
    out[t] = x;
}

__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__device__ __noinline__ unsigned walk(unsigned depth, const unsigned *above) {
    unsigned mine[3] = {above[depth % 3] + 1, above[0] * 3, depth};
    return depth == 0 ? mine[above[1] % 3] : walk(depth - 1, mine) + mine[above[2] % 3];
}

KERNEL(recursion) {
    unsigned t = thread_in_grid();
    out[t] = fibonacci(in[t] % 9) * 1000 + walk(in[t] % 5, in + t);
}

__device__ __noinline__ unsigned twice(unsigned x) { return 2 * x; }
__device__ __noinline__ unsigned square(unsigned x) { return x * x; }
__device__ __noinline__ unsigned reverse(unsigned x) { return __brev(x); }
__device__ unsigned (*functions[3])(unsigned) = {twice, square, reverse};

struct Shape {
    __device__ virtual unsigned area() const = 0;
};
struct Square : Shape {
    unsigned side;
    __device__ unsigned area() const override { return side * side; }
};
struct Box : Shape {
    unsigned short width, height;
    __device__ unsigned area() const override { return unsigned(width) * height; }
};
__device__ __noinline__ unsigned area_of(const Shape *shape) { return shape->area(); }

KERNEL(function_pointers) {
    unsigned t = thread_in_grid();
    Square a;
    Box b;
    a.side = in[t], b.width = t, b.height = in[t] >> 20;
    out[t] = functions[in[t] % 3](in[t + 1]) + area_of(in[t] & 8 ? (Shape *)&a : &b);
}

struct Padded {
    char tag;
    double value;
    short count;
};
__device__ __noinline__ Padded advance(Padded p, signed char by) {
    p.tag += by, p.value *= by, p.count -= by;
    return p;
}

// Copies padding that nothing has written through parameters, local, shared and global memory.
__device__ Padded padded_copies[64];
KERNEL(padded_structs) {
    __shared__ Padded staged[64];
    unsigned t = threadIdx.x;
    staged[t].tag = in[t], staged[t].value = real(in[t]), staged[t].count = t;
    __syncthreads();
    padded_copies[t] = staged[63 - t];
    __syncthreads();
    Padded p = advance(padded_copies[(t + 5) % 64], in[t] >> 9);
    out[t] = p.tag + p.count + __double2hiint(p.value);
}

__constant__ short primes[2][4] = {{2, 3, 5, 7}, {11, -13}};
__device__ double halves[3] = {0.5, -1.5};
__device__ const char *words[2] = {"warp", "smith"};
__device__ __noinline__ unsigned through(const unsigned *any) {
    return *any + __isShared(any) + 2 * __isGlobal(any) + 4 * __isLocal(any);
}

KERNEL(address_spaces) {
    __shared__ unsigned tile[64];
    extern __shared__ unsigned char dynamic[];
    unsigned t = threadIdx.x, local[8];
    for (int i = 0; i < 8; i++) local[i] = in[t + i];
    tile[t] = in[t + 100], dynamic[t] = in[t];
    __syncthreads();
    const unsigned *choices[3] = {tile + 63 - t, in + t, local + in[t] % 8};
    out[t] = through(choices[t % 3]) + primes[t & 1][t / 2 % 4] + int(halves[t % 3] * 8) + words[t & 1][t % 4] + dynamic[63 - t];
}

KERNEL(vectors_and_bytes) {
    unsigned t = thread_in_grid();
    uint4 a = __ldg((const uint4 *)in + t);
    char4 b = ((const char4 *)in)[t];
    short2 c = ((const short2 *)in)[t + 3];
    longlong2 e = __ldcs((const longlong2 *)in + t);
    unsigned char bytes[13];
    memcpy(bytes, (const char *)in + t, 13);
    unsigned __int128 wide = (unsigned __int128)e.x * a.x * a.y / (a.z | 1);
    __stcg((uint4 *)out + t, make_uint4(a.w + b.x + b.w, c.x * c.y, bytes[t % 13] + (e.y >> 40), unsigned(wide >> 50)));
}

KERNEL(heap) {
    unsigned t = thread_in_grid(), count = in[t] % 20 + 1, total = 0;
    unsigned *mine = (unsigned *)malloc(4 * count);
    for (unsigned i = 0; i < count; i++) mine[i] = in[t + i];
    for (unsigned i = 0; i < count; i++) total = total * 3 + mine[in[i] % count];
    free(mine);
    out[t] = total + (malloc(size_t(1) << 40) == nullptr);
}

KERNEL(printing) {
    printf("%d %5d|%-5d|%05d %+d %u %x %#X %o %c%c %%\n", -7, 42, 42, -42, 3, in[0], in[1], 255, 8, 'o', 'k');
    printf("%lld %llu %llx %hd %.3d %s|%8s|%-8s|%.2s\n", -1ll << 40, ~0ull, 1ull << 60, -5, 7, "a", "b", "c", "def");
    printf("%f %.2f %10.3f %e %.1E %g %g %g %#.0f\n", 1.5, 2.675, -real(in[2]), 12345.678, 1e-300, 1e5, 1e6, 0.00001234, 3.0);
    out[0] = printf("%f %f %G %a %5.1f%%\n", 1.0 / (in[0] * 0), -0.0, 1e-10, 0.3, 99.95);
}
