//! Private data other than credentials.

mod address;
mod home;
mod words;

pub(super) use address::find_addresses;
pub(super) use home::HomePath;
pub(super) use words::PrivateWords;
pub use words::parse_word_list;
