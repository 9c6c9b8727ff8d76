//! Spreads a grid's clusters over host threads.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::cluster::{Cluster, Status};
use super::{Grid, Trouble};
use crate::{Counters, Fault, FaultKind, Outcome, Profile};

/// A launch gets more host threads only once it has run this many instructions, so that a small one starts none.
const STEPS_BEFORE_SPREADING: u64 = 30_000;
const BLOCKS_PER_MULTIPROCESSOR: usize = 32;
const WARPS_PER_MULTIPROCESSOR: usize = 64;

static HOST_CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// One host thread's memory, which a device keeps from launch to launch.
#[derive(Default)]
pub struct Worker {
    resident: VecDeque<Box<Cluster>>,
    spare: Option<Box<Cluster>>,
    tallies: Vec<Counters>,
    is_busy: bool,
}

/// What the workers of one launch share.
struct Job<'a> {
    grid: &'a Grid<'a>,
    clusters: u64,
    /// How many clusters to run: fewer than all when sampling.
    wanted: u64,
    started: AtomicU64,
    /// The workers that are doing more than waiting for each other.
    busy: AtomicUsize,
    /// The lowest cluster that has faulted. Lower ones run on, so that the same fault is reported every time.
    first_faulty: AtomicU64,
    faults: Mutex<Vec<(u64, Box<Trouble>)>>,
    printed: Mutex<Vec<(u64, String)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Job<'_> {
    /// The next cluster to run. A sample grows if its clusters turn out to wait for others.
    fn claim(&self, is_awaited: bool) -> Option<u64> {
        // Blocks that poll may wait for earlier blocks, so their sample is the start of the grid.
        let in_order = self.grid.kernel.needs.polls;
        let limit = if is_awaited && in_order { self.clusters } else { self.wanted };
        let may_start = |started| started < limit && self.first_faulty.load(Relaxed) == u64::MAX;
        let ordinal =
            self.started.fetch_update(Relaxed, Relaxed, |started| may_start(started).then(|| started + 1)).ok()?;
        if in_order || self.wanted == self.clusters {
            return Some(ordinal);
        }
        Some((u128::from(2 * ordinal + 1) * u128::from(self.clusters) / u128::from(2 * self.wanted)) as u64)
    }

    /// The clusters that the simulated multiprocessors could hold at once.
    fn capacity(&self) -> usize {
        let each = BLOCKS_PER_MULTIPROCESSOR.min(WARPS_PER_MULTIPROCESSOR / self.grid.warps());
        (each * self.grid.options.multiprocessors as usize / self.grid.blocks_in_cluster()).max(1)
    }

    /// Whether a cluster should run again, after `steps` in which none has finished. Records its fault if it has one.
    fn goes_on(&self, cluster: &Cluster, status: Result<Status, Box<Trouble>>, steps: u64) -> bool {
        let (faulty, limit) = (self.first_faulty.load(Relaxed), self.grid.options.step_limit);
        let trouble = match status {
            Err(trouble) => trouble,
            Ok(Status::Finished) => return false,
            Ok(status) if faulty < cluster.number || (faulty != u64::MAX && status == Status::Stalled) => return false,
            Ok(_) if steps <= limit => return true,
            Ok(_) => cluster.blame(self.grid, FaultKind::StepLimit, |_, _, _| {
                format!("the kernel never ends: a block is still running after {limit} warp instructions")
            }),
        };
        self.first_faulty.fetch_min(cluster.number, Relaxed);
        lock(&self.faults).push((cluster.number, trouble));
        false
    }
}

impl Worker {
    fn admit(&mut self, job: &Job, is_awaited: bool) -> bool {
        let Some(number) = (self.resident.len() < job.capacity()).then(|| job.claim(is_awaited)).flatten() else {
            return false;
        };
        let mut cluster = self.spare.take().unwrap_or_default();
        cluster.start(number, job.grid);
        self.resident.push_back(cluster);
        true
    }

    fn retire(&mut self, job: &Job, mut cluster: Box<Cluster>) {
        for block in cluster.blocks.iter_mut().filter(|block| !block.printed.is_empty()) {
            lock(&job.printed).push((cluster.number, std::mem::take(&mut block.printed)));
        }
        self.spare = Some(cluster);
    }

    /// Runs clusters until none is left. It holds several only while they wait for blocks that have not started.
    fn work(&mut self, job: &Job, spread: &mut dyn FnMut()) {
        let grid = job.grid;
        self.tallies.resize(if grid.options.counting { grid.code.sites.len() } else { 0 }, Counters::default());
        // Steps count towards the limit from the last time that a cluster finished, unless spent waiting for others.
        let (mut steps, mut charged, mut stalls) = (0, 0, 0);
        self.set_busy(job, true);
        while !self.resident.is_empty() || self.admit(job, false) {
            let Some(mut cluster) = self.resident.pop_front() else { break };
            let steps_before = steps;
            let status = cluster.run(grid, &mut self.tallies, &mut steps);
            stalls = if matches!(status, Ok(Status::Stalled)) { stalls + 1 } else { 0 };
            charged = if matches!(status, Ok(Status::Finished)) { 0 } else { charged + steps - steps_before };
            if job.goes_on(&cluster, status, charged) {
                self.resident.push_back(cluster);
            } else {
                self.retire(job, cluster);
            }
            if stalls == 0 {
                self.set_busy(job, true);
            } else if stalls >= self.resident.len() {
                self.set_busy(job, false);
                if job.busy.load(Relaxed) > 0 {
                    charged -= steps - steps_before;
                    thread::yield_now();
                } else if self.admit(job, true) {
                    stalls = 0;
                }
            }
            if steps > STEPS_BEFORE_SPREADING {
                spread();
            }
        }
        self.set_busy(job, false);
    }

    fn set_busy(&mut self, job: &Job, is_busy: bool) {
        match (std::mem::replace(&mut self.is_busy, is_busy), is_busy) {
            (false, true) => job.busy.fetch_add(1, Relaxed),
            (true, false) => job.busy.fetch_sub(1, Relaxed),
            _ => 0,
        };
    }
}

/// Runs a launch, using and keeping the memory of `workers`.
pub fn run(grid: &Grid, workers: &mut Vec<Worker>) -> Result<Outcome, Box<Fault>> {
    let cluster_size = grid.blocks_in_cluster() as u64;
    let clusters = grid.blocks() / cluster_size;
    let wanted =
        grid.options.sampled_blocks.map_or(clusters, |blocks| blocks.div_ceil(cluster_size).clamp(1, clusters));
    let (started, busy, faults, printed) = Default::default();
    let job = &Job { grid, clusters, wanted, started, busy, first_faulty: u64::MAX.into(), faults, printed };

    let threads = grid.options.threads.unwrap_or(*HOST_CORES).clamp(1, wanted.min(1024) as usize);
    workers.resize_with(workers.len().max(threads), Worker::default);
    workers.iter_mut().for_each(|worker| worker.tallies.clear());
    let (first, helpers) = workers[..threads].split_at_mut(1);
    thread::scope(|scope| {
        let mut idle = helpers.iter_mut();
        first[0].work(job, &mut || {
            for helper in idle.by_ref().filter(|_| job.started.load(Relaxed) < wanted) {
                // If the host refuses a thread, the workers that are running do its share.
                drop(thread::Builder::new().spawn_scoped(scope, move || helper.work(job, &mut || {})));
            }
        });
    });

    let mut printed = std::mem::take(&mut *lock(&job.printed));
    printed.sort_by_key(|(cluster, _)| *cluster);
    let printed = printed.into_iter().map(|(_, text)| text).collect();
    if let Some((cluster, trouble)) = lock(&job.faults).drain(..).min_by_key(|(cluster, _)| *cluster) {
        return Err(Box::new(Fault { printed, ..*grid.fault(*trouble, cluster) }));
    }
    let profile = grid.options.counting.then(|| {
        let sites = workers.iter().flat_map(|worker| (0..).zip(&worker.tallies));
        Profile::new(grid.code, sites, job.started.load(Relaxed) * cluster_size, grid.blocks())
    });
    Ok(Outcome { printed, profile })
}
