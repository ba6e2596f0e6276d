//! The real binary, against a real compiler and a scripted server on loopback.

mod assertions;
mod build;
mod changes;
mod code;
mod confinement;
mod diagnosis;
mod drift;
mod example;
mod files;
mod formats;
mod histories;
mod hooks;
mod judges;
mod languages;
mod promptfoo;
mod providers;
mod quality;
mod rollback;
mod services;
mod shards;
mod sources;
mod store;
mod support;
mod upkeep;
mod verdicts;
