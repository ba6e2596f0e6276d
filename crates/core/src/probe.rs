//! Experiments on variants of a prompt, which `blame` and `coverage` run in steps.

use std::collections::HashMap;

/// For each piece of an edit or a prompt, whether the variant has it.
pub type Variant = Vec<bool>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Probe {
    pub variant: Variant,
    pub case: usize,
    pub sample: u32,
}

/// Runs probes and says which passed. An error is why that could not be found out.
pub type Oracle<'a> = dyn FnMut(&[Probe]) -> Result<Vec<bool>, String> + 'a;

/// Hands out samples that no earlier step has looked at, as evidence must be fresh.
pub struct Sampler<'a, 'o> {
    oracle: &'a mut Oracle<'o>,
    used: HashMap<(Variant, usize), u32>,
}

impl<'a, 'o> Sampler<'a, 'o> {
    pub fn new(oracle: &'a mut Oracle<'o>) -> Self {
        Self { oracle, used: HashMap::new() }
    }

    /// One more sample of each variant and case.
    pub fn draw(
        &mut self,
        wanted: impl IntoIterator<Item = (Variant, usize)>,
    ) -> Result<Vec<bool>, String> {
        let probe = |(variant, case): (Variant, usize)| {
            let used = self.used.entry((variant.clone(), case)).or_default();
            *used += 1;
            Probe { variant, case, sample: *used - 1 }
        };
        let probes: Vec<_> = wanted.into_iter().map(probe).collect();
        if probes.is_empty() { Ok(Vec::new()) } else { (self.oracle)(&probes) }
    }
}
