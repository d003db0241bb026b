//! The list of gates. It is in this crate because policies, rule ids and fingerprints name gates.

/// Passes the list of gates to the macro `$define`. This crate defines [`Gate`] from it, and `gatepost-gates` its registry.
///
/// Each entry is a variant, whose lowercase name is the gate's name, and the type in `gatepost-gates` that implements
/// it. At each entry point, gates run in this order.
#[macro_export]
macro_rules! with_gate_list {
    ($define:ident) => {
        $define! {
            Ascii => ascii::AsciiGate,
            Placeholder => placeholder::PlaceholderGate,
            Leak => leak::LeakGate,
            Hygiene => hygiene::HygieneGate,
            Push => push::PushGate,
            Collision => collision::CollisionGate,
            Checkout => checkout::CheckoutGate,
            Discard => discard::DiscardGate,
            Stash => stash::StashGate,
            Stage => stage::StageGate,
            Bypass => bypass::BypassGate,
            Claim => claim::ClaimGate,
            Sequence => sequence::SequenceGate,
            Scope => scope::ScopeGate,
            Evidence => evidence::EvidenceGate,
            Process => process::ProcessGate,
            Secret => secret::SecretGate,
            System => system::SystemGate,
            Rule => rule::RuleGate,
        }
    };
}

macro_rules! define_gate_enum {
    ($($variant:ident => $module:ident::$checks:ident,)*) => {
        /// Every gate that a policy may name.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::EnumString, schemars::JsonSchema)]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase")]
        pub enum Gate {
            $($variant,)*
        }
    };
}

with_gate_list!(define_gate_enum);
