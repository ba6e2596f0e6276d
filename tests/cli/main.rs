//! The real binary, against a real compiler and a scripted server on loopback.

mod code;
mod confinement;
mod files;
mod providers;
mod store;
mod support;
mod verdicts;
