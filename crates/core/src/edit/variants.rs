//! Texts between two versions of a prompt, and texts with an instruction left out.

use super::align::align;
use super::instruction::{Instruction, Role, split};
use crate::placeholder;

/// One part of an edit that can be applied alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece {
    pub before: Option<String>,
    pub after: Option<String>,
    pub moved: bool,
    /// In the new version, or in the old one for a removal.
    pub line: usize,
}

/// An instruction with the space and the list marker before it.
#[derive(Debug, Clone, Default)]
struct Chunk {
    gap: String,
    text: String,
    is_first: bool,
}

/// A place in the text, which holds `old` or `new` by whether its piece is applied.
struct Slot {
    piece: Option<usize>,
    old: Option<Chunk>,
    new: Option<Chunk>,
}

pub struct Variants {
    pub pieces: Vec<Piece>,
    slots: Vec<Slot>,
    texts: [String; 2],
    /// What follows the last instruction.
    tails: [String; 2],
    /// The piece for wrapping, markers and blank lines, if those changed.
    layout: Option<usize>,
    /// There is no old version, so the layout is always the new one's.
    has_one_layout: bool,
}

fn chunks(text: &str, all: &[Instruction]) -> (Vec<Chunk>, String) {
    let mut at = 0;
    let chunk = |(n, one): (usize, &Instruction)| {
        let gap = text[std::mem::replace(&mut at, one.span.end)..one.span.start].to_owned();
        Chunk { gap, text: text[one.span.clone()].to_owned(), is_first: n == 0 }
    };
    let chunks = all.iter().enumerate().map(chunk).collect();
    (chunks, text[at..].to_owned())
}

impl Variants {
    pub fn of_edit(old_text: &str, new_text: &str) -> Self {
        let (old, new) = (split(old_text), split(new_text));
        let ((old_chunks, old_tail), (new_chunks, new_tail)) =
            (chunks(old_text, &old), chunks(new_text, &new));
        let (mut pieces, mut slots, mut logic) = (Vec::new(), Vec::new(), None);
        // Each slot with the old position that it must come after.
        let mut departures = Vec::new();
        for link in align(&old, &new) {
            let (before, after) = (link.old.map(|o| &old[o]), link.new.map(|n| &new[n]));
            let texts = [before, after].map(|side| side.map(|one| one.text.clone()));
            let mut piece = None;
            if link.moved || texts[0] != texts[1] {
                // Half of an `if` cannot be rendered, and a prompt without its input shows nothing.
                // So statements, and edits that add or drop a placeholder, go together.
                let names = |text: &Option<String>| {
                    text.iter()
                        .flat_map(|text| placeholder::find(text))
                        .map(|found| found.name)
                        .collect::<Vec<_>>()
                };
                let is_logic = before.iter().chain(&after).any(|one| one.role == Role::Template)
                    || names(&texts[0]) != names(&texts[1]);
                piece = logic.filter(|_| is_logic).or_else(|| {
                    let [before_text, after_text] = texts;
                    pieces.push(Piece {
                        before: before_text,
                        after: after_text,
                        moved: link.moved,
                        line: after.or(before).map_or(1, |one| one.line),
                    });
                    Some(pieces.len() - 1)
                });
                logic = if is_logic { piece } else { logic };
            }
            let (stays, new) =
                (link.old.filter(|_| !link.moved), link.new.map(|n| new_chunks[n].clone()));
            slots.push((stays, Slot { piece, old: stays.map(|o| old_chunks[o].clone()), new }));
            departures.extend(
                link.old
                    .filter(|_| link.moved)
                    .map(|o| (o, Slot { piece, old: Some(old_chunks[o].clone()), new: None })),
            );
        }
        departures.sort_by_key(|(o, _)| *o);
        let (mut departures, mut merged) = (departures.into_iter().peekable(), Vec::new());
        for (stays, slot) in slots {
            merged.extend(
                std::iter::from_fn(|| {
                    departures.next_if(|(o, _)| stays.is_some_and(|stays| *o < stays))
                })
                .map(|(_, slot)| slot),
            );
            merged.push(slot);
        }
        merged.extend(departures.map(|(_, slot)| slot));

        let mut variants = Self {
            pieces,
            slots: merged,
            texts: [old_text.into(), new_text.into()],
            tails: [old_tail, new_tail],
            layout: None,
            has_one_layout: false,
        };
        if variants.join(&vec![true; variants.pieces.len()]).trim_end() != new_text.trim_end() {
            variants.layout = Some(variants.pieces.len());
            variants.pieces.push(Piece { before: None, after: None, moved: false, line: 1 });
        }
        variants
    }

    /// Each instruction that `is_removable` is a piece, and applying it keeps it.
    pub fn of_prompt(text: &str, is_removable: impl Fn(&Instruction) -> bool) -> Self {
        let (all, mut pieces) = (split(text), Vec::new());
        let (chunks, tail) = chunks(text, &all);
        let slot = |(one, chunk): (&Instruction, Chunk)| {
            let piece = is_removable(one).then(|| {
                pieces.push(Piece {
                    before: None,
                    after: Some(one.text.clone()),
                    moved: false,
                    line: one.line,
                });
                pieces.len() - 1
            });
            Slot { piece, old: piece.is_none().then(|| chunk.clone()), new: Some(chunk) }
        };
        let slots = all.iter().zip(chunks).map(slot).collect();
        let mut variants = Self {
            pieces,
            slots,
            texts: [String::new(), text.into()],
            tails: [tail.clone(), tail],
            layout: None,
            has_one_layout: true,
        };
        variants.texts[0] = variants.join(&vec![false; variants.pieces.len()]);
        variants
    }

    /// With all pieces or none it is a version itself, byte for byte, whose replies may be stored.
    pub fn text(&self, applied: &[bool]) -> String {
        match (applied.contains(&true), applied.contains(&false)) {
            (_, false) => self.texts[1].clone(),
            (false, true) => self.texts[0].clone(),
            (true, true) => self.join(applied),
        }
    }

    fn join(&self, applied: &[bool]) -> String {
        let new_layout = self.layout.map_or(self.has_one_layout, |piece| applied[piece]);
        let (mut text, mut orphan, mut follows_new) = (String::new(), None::<&str>, false);
        for slot in &self.slots {
            let is_new = slot.piece.map_or(new_layout, |piece| applied[piece]);
            let Some(chunk) = (if is_new { &slot.new } else { &slot.old }) else {
                // The rest of its line inherits its place and its marker.
                let was_there = if new_layout { &slot.new } else { &slot.old };
                let gone =
                    was_there.as_ref().filter(|gone| gone.gap.contains('\n') || gone.is_first);
                orphan = orphan.or(gone.map(|gone| gone.gap.as_str()));
                continue;
            };
            let own = (if std::mem::replace(&mut follows_new, slot.old.is_none()) || new_layout {
                &slot.new
            } else {
                &slot.old
            })
            .as_ref()
            .unwrap_or(chunk);
            let gap = orphan
                .take()
                .filter(|_| !own.gap.contains('\n') && !own.is_first)
                .unwrap_or(&own.gap);
            if text.is_empty() {
                text += if own.is_first { gap } else { gap.trim_start() };
            } else {
                text.extend([if own.is_first && !gap.contains('\n') { "\n" } else { "" }, gap]);
            }
            text += &chunk.text;
        }
        text + &self.tails[usize::from(new_layout)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_applies_alone() {
        let variants = Variants::of_edit(
            "Intro.\n- Be kind. Smile.\n- Use tabs.\n- Stop.\n",
            "Intro.\n- Stop.\n- Smile.\n- Use spaces.\n",
        );
        let alone = |n| {
            variants.text(&(0..variants.pieces.len()).map(|piece| piece == n).collect::<Vec<_>>())
        };
        let texts: Vec<_> = (0..variants.pieces.len()).map(alone).collect();
        assert!(texts.contains(&"Intro.\n- Smile.\n- Use tabs.\n- Stop.\n".into()), "{texts:?}");
        assert!(
            texts.contains(&"Intro.\n- Be kind.\n- Stop.\n- Smile.\n- Use tabs.\n".into()),
            "{texts:?}"
        );
        assert!(
            texts.contains(&"Intro.\n- Be kind. Smile.\n- Use spaces.\n- Stop.\n".into()),
            "{texts:?}"
        );
        assert_eq!(texts.len(), 3);
    }

    #[test]
    fn an_instruction_is_left_out_cleanly() {
        let variants = Variants::of_prompt("One. Two.\n1. Three.\n2. Four.\n", |_| true);
        assert_eq!(variants.text(&[false, true, true, true]), "Two.\n1. Three.\n2. Four.\n");
        assert_eq!(variants.text(&[true, true, false, true]), "One. Two.\n2. Four.\n");
    }
}
