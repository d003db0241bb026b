//! The syntax tree. Runs of operators and members are lists, so its depth is bounded by the nesting limit.

use std::ops::Range;
use std::rc::Rc;

use crate::run::{Jump, Status};
use crate::text::Text;

pub type Block = Vec<Statement>;

/// A file, a function's body or a script block.
#[derive(Default)]
pub struct Script {
    pub parameters: Vec<Parameter>,
    pub begin: Block,
    /// Runs for each object that is piped in.
    pub process: Block,
    pub end: Block,
    pub source: (Rc<[u8]>, Range<usize>),
}

impl PartialEq for Script {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub struct Parameter {
    pub name: String,
    pub is_switch: bool,
    pub default: Option<Expression>,
}

pub enum Statement {
    /// Pipelines, each with the status that `&&` or `||` requires of the previous one.
    Chain(Vec<(Option<Status>, Vec<Stage>)>),
    /// `operator` is the `+` of `+=`.
    Assign {
        target: Expression,
        operator: Option<&'static str>,
        value: Block,
    },
    /// Conditions and bodies. `else` has no condition.
    If(Vec<(Option<Block>, Block)>),
    Switch {
        subject: Block,
        operator: &'static str,
        arms: Vec<(Option<Expression>, Block)>,
    },
    ForEach {
        variable: String,
        items: Block,
        body: Block,
    },
    Loop(Loop),
    Try {
        body: Block,
        catches: Vec<Block>,
        finally: Block,
    },
    Function(String, Rc<Script>),
    Jump(Jump, Block),
}

#[derive(Default)]
pub struct Loop {
    pub start: Block,
    pub condition: Block,
    pub step: Block,
    pub body: Block,
    pub tests_last: bool,
    pub is_until: bool,
}

/// One element of a pipeline.
pub struct Stage {
    pub head: Head,
    pub redirects: Vec<Redirect>,
    /// Whether anything in it may have effects.
    pub has_effects: bool,
}

pub enum Head {
    Value(Expression),
    Call { name: Expression, is_dot_sourced: bool, arguments: Vec<Argument> },
}

pub struct Redirect {
    pub target: Expression,
    pub appends: bool,
    pub takes_output: bool,
}

pub enum Argument {
    /// `-Name` or `-Name:value`, without the dash.
    Name(Text, Option<Expression>),
    Value(Expression, Spelling),
    Splat(String),
    /// What follows `--%`.
    Verbatim(Text),
}

/// How an argument was written, which decides what a native program gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// Wildcards are expanded, even in the value of a variable.
    Bare,
    Quoted,
    Commas,
    SpacedCommas,
}

/// Names of variables, members, types and operators are in lower case.
pub enum Expression {
    Text(Text),
    Number(i64),
    Unknown,
    Variable(String),
    Type(String),
    Interpolated(Vec<Expression>),
    List(Vec<Expression>),
    Table(Vec<(Expression, Block)>),
    /// `( )` or `$( )`.
    Group(Block),
    /// `@( )`.
    Array(Block),
    Script(Rc<Script>),
    Unary(&'static str, Box<Expression>),
    Cast(String, Box<Expression>),
    Operations(Box<Expression>, Vec<(String, Expression)>),
    Ternary(Box<[Expression; 3]>),
    Access(Box<Expression>, Vec<Step>),
}

pub enum Step {
    Property(Expression),
    Method(Expression, Vec<Expression>),
    Index(Expression),
}
