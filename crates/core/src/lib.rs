//! pcr's types and its verdict. Nothing here touches a file, a clock or a socket.

pub mod assertion;
pub mod blame;
pub mod case;
pub mod change;
pub mod coverage;
pub mod demand;
pub mod digest;
pub mod dossier;
pub mod drift;
pub mod edit;
pub mod findings;
pub mod language;
pub mod outcome;
pub mod placeholder;
pub mod plan;
pub mod policy;
pub mod probe;
pub mod reply;
pub mod request;
pub mod result;
pub mod select;
pub mod standing;
pub mod text;
pub mod usage;
pub mod verdict;

/// Gives enums the `Display` and `FromStr` that match their names in files and JSON.
#[macro_export]
macro_rules! named_by_serde {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(name))
            }
        }
    )*};
}
