//! pcr's types and its verdict. Nothing here touches a file, a clock or a socket.

pub mod case;
pub mod digest;
pub mod outcome;
pub mod placeholder;
pub mod plan;
pub mod reply;
pub mod request;
pub mod result;
pub mod text;
pub mod verdict;
