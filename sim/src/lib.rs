//! A PTX simulator that finds faults and counts what decides a kernel's speed.
