//! The CUDA driver's entry points, routed to libcuda or to the simulator.
