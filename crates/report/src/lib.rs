//! Renders a finished result. Every figure was worked out before it got here.

pub mod json;
pub mod terminal;
