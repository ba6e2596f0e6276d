//! A finished result as terminal text, JSON, Markdown, HTML or JUnit.

pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod terminal;
mod wording;
