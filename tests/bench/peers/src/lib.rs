//! The protocol of a peer, which docs/performance.md describes.

use std::hint::black_box;

unsafe extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

fn cpu_nanoseconds() -> i64 {
    const CLOCK_PROCESS_CPUTIME_ID: i32 = 2;
    let mut time = [0; 2];
    assert_eq!(unsafe { clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    time[0] * 1_000_000_000 + time[1]
}

/// What the command line asks for.
pub struct Request {
    pub workload: String,
    pub input: Vec<u8>,
    budget: i64,
}

impl Request {
    /// Reads the command line. With no arguments it prints the workloads, and exits.
    pub fn read(workloads: &str) -> Self {
        let args: Vec<String> = std::env::args().collect();
        let [_, workload, milliseconds, file] = &args[..] else {
            println!("{workloads}");
            std::process::exit(0);
        };
        Self { workload: workload.clone(), input: std::fs::read(file).unwrap(), budget: milliseconds.parse::<i64>().unwrap() * 1_000_000 }
    }

    /// The input of a build is our own output, whose kernel this returns: a letter for each piece.
    /// It repeats the mix's pieces until `matches` finds as many instructions as the input has.
    pub fn pieces(&self, matches: impl Fn(&str) -> bool) -> String {
        let (_, round) = MIXES.iter().find(|(name, _)| self.workload.ends_with(&format!("-build/{name}"))).unwrap();
        (1..100).map(|n| round.repeat(n)).find(|pieces| matches(pieces)).expect("no kernel has the instructions of the input")
    }

    /// Prints the mean CPU time of some work, which includes freeing its result.
    pub fn time<T>(&self, mut work: impl FnMut() -> T) {
        let (start, mut runs, mut spent) = (cpu_nanoseconds(), 0, 0);
        while runs == 0 || spent < self.budget {
            for _ in 0..runs / 4 + 1 {
                black_box(work());
                runs += 1;
            }
            spent = cpu_nanoseconds() - start;
        }
        println!("{}", spent / runs);
    }
}

/// The names and pieces of workload.Mixes.
const MIXES: [(&str, &str); 5] = [("mixed", "abls"), ("arithmetic", "aaas"), ("branches", "abb"), ("loops", "all"), ("mixed-300", "abls")];

/// Returns the names of an instruction set's build workloads.
pub fn builds(set: &str) -> String {
    MIXES.iter().map(|(name, _)| *name).chain(["small", "large"]).map(|name| format!("{set}-build/{name} ")).collect()
}
