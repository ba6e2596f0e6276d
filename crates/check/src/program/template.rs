//! A program in a language that the user describes.

use pcr_core::placeholder;

use super::{Claim, Driver, Fix, SECRET, is_import};
use crate::code::items::items;

pub fn join(fix: Fix, driver: Driver) -> String {
    let (mut imports, mut code) = (String::new(), fix.code.to_owned());
    let own = items(fix.language, fix.code);
    own.iter()
        .rev()
        .filter(|item| is_import(item))
        .for_each(|item| code.replace_range(item.span.clone(), ""));
    // Some languages refuse an import that is unused or repeated, so the two lists are not mixed.
    for list in [own, items(fix.language, fix.source)] {
        if imports.is_empty() {
            let named =
                list.iter().filter(|item| is_import(item) && !item.text.starts_with("package"));
            imports.extend(named.map(|item| format!("{}\n", item.text)));
        }
    }
    let claim = |claim: &Claim| {
        let (Claim::True(call) | Claim::Throws(call, _)) = claim;
        fill(fix.recipe.call.as_deref().unwrap_or_default(), &[("call", call)]) + "\n"
    };
    let test = match driver {
        Driver::Claims(claims) => claims.iter().map(claim).collect(),
        Driver::Own(test) => test.to_owned(),
    };
    let parts = [("imports", &*imports), ("code", &code), ("test", &test), ("proof", SECRET)];
    fill(fix.recipe.program.as_deref().unwrap_or_default(), &parts)
}

fn fill(template: &str, parts: &[(&str, &str)]) -> String {
    let mut text = template.to_owned();
    for found in placeholder::find(template).into_iter().rev() {
        if let Some((_, part)) = parts.iter().find(|(name, _)| *name == found.name) {
            text.replace_range(found.span, part);
        }
    }
    text
}
