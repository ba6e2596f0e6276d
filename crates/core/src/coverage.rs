//! Finds which cases would notice if each instruction were removed.
//!
//! Every case is tried once without each instruction. Only failures get more samples, and only an
//! instruction that seems unguarded gets a second look.

use crate::probe::{Sampler, Variant};
use crate::verdict::{CaseBet, Pair};

/// The evidence that makes an instruction guarded, and that then names each of its cases.
const GUARDED: f64 = 40.0;
const NAMED: f64 = 2.0;
/// Two passes in a row.
const CLEARED_BELOW: f64 = 0.45;
const MAX_PAIRS: u32 = 12;
/// The tries in which a case must pass once with the whole prompt to be able to guard anything.
const TRIES: usize = 2;

#[derive(Debug, Clone, Default)]
pub struct Coverage {
    /// For each instruction, the cases that guard it.
    pub guards: Vec<Vec<usize>>,
    /// Cases that fail even with the whole prompt.
    pub failing: Vec<usize>,
}

/// The fewest calls that it takes, and about the most: a second look costs as much as confirming
/// that half the cases fail.
pub fn cost(instructions: usize, cases: usize) -> [usize; 2] {
    [cases * (1 + instructions), 2 * cases * (1 + instructions)]
}

pub fn without(gone: usize, instructions: usize) -> Variant {
    (0..instructions).map(|n| n != gone).collect()
}

struct Suspect {
    instruction: usize,
    case: usize,
    bet: CaseBet,
}

pub fn measure(
    sampler: &mut Sampler,
    instructions: usize,
    cases: usize,
) -> Result<Coverage, String> {
    let whole = vec![true; instructions];
    let mut failing: Vec<_> = (0..cases).collect();
    for _ in 0..TRIES {
        let mut passes =
            sampler.draw(failing.iter().map(|&case| (whole.clone(), case)))?.into_iter();
        failing.retain(|_| passes.next() == Some(false));
    }
    let usable: Vec<_> = (0..cases).filter(|case| failing.binary_search(case).is_err()).collect();
    // One case's samples of the whole prompt serve every instruction.
    let (mut guards, mut baseline) = (vec![Vec::new(); instructions], vec![Vec::new(); cases]);
    // The second look removes two instructions at a time, which halves its cost.
    for at_once in [1, 2] {
        let open: Vec<_> =
            (0..instructions).filter(|&instruction| guards[instruction].is_empty()).collect();
        let tried: Vec<_> = open
            .chunks(at_once)
            .flat_map(|gone| usable.iter().map(move |&case| (gone, case)))
            .collect();
        let variant = |gone: &[usize]| (0..instructions).map(|n| !gone.contains(&n)).collect();
        let passes = sampler.draw(tried.iter().map(|&(gone, case)| (variant(gone), case)))?;
        let failed = tried.into_iter().zip(passes).filter(|(_, passed)| !passed);
        let suspects = failed.flat_map(|((gone, case), _)| {
            gone.iter().map(move |&instruction| Suspect { instruction, case, bet: CaseBet::EVEN })
        });
        confirm(sampler, suspects.collect(), &mut baseline, &mut guards)?;
    }
    guards.iter_mut().for_each(|cases| cases.sort_unstable());
    Ok(Coverage { guards, failing })
}

fn confirm(
    sampler: &mut Sampler,
    mut suspects: Vec<Suspect>,
    baseline: &mut [Vec<bool>],
    guards: &mut [Vec<usize>],
) -> Result<(), String> {
    let instructions = guards.len();
    // The cases are sampled apart, so their bets on one instruction multiply.
    let mut settled = vec![1.0; instructions];
    for round in 0..MAX_PAIRS as usize {
        let mut short: Vec<_> = suspects
            .iter()
            .map(|suspect| suspect.case)
            .filter(|&case| baseline[case].len() == round)
            .collect();
        short.sort_unstable();
        short.dedup();
        let wanted = suspects
            .iter()
            .map(|suspect| (without(suspect.instruction, instructions), suspect.case));
        let passes = sampler
            .draw(wanted.chain(short.iter().map(|&case| (vec![true; instructions], case))))?;
        short
            .iter()
            .zip(&passes[suspects.len()..])
            .for_each(|(&case, &passed)| baseline[case].push(passed));

        let mut together = settled.clone();
        for (suspect, &candidate) in suspects.iter_mut().zip(&passes) {
            suspect.bet.weigh(Pair { baseline: baseline[suspect.case][round], candidate });
            together[suspect.instruction] *= suspect.bet.value();
        }
        suspects.retain(|&Suspect { instruction, case, bet }| {
            let is_guarded = together[instruction] >= GUARDED || !guards[instruction].is_empty();
            let is_named = bet.value() >= if is_guarded { NAMED } else { GUARDED };
            guards[instruction].extend(is_named.then_some(case));
            let is_open = !is_named && bet.value() >= CLEARED_BELOW;
            settled[instruction] *= if is_open { 1.0 } else { bet.value() };
            is_open
        });
    }
    Ok(())
}
