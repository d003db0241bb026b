//! The data in a pipe. Files are read and directories searched lazily, when a command needs the text.

use std::mem;
use std::rc::Rc;

use crate::Content;
use crate::file_system::FileSystemOverlay;
use crate::read::FileReads;
use crate::text::{self, Text};

#[derive(Clone)]
enum Chunk {
    Content(Content),
    /// The text that represents a download.
    Download(Text),
    Deferred(Rc<dyn Fn(&FileSystemOverlay) -> Text>),
}

#[derive(Clone, Default)]
pub struct Stream {
    chunks: Vec<Chunk>,
    /// The files whose content may be in the stream.
    pub reads: FileReads,
    /// The files whose names may be in the stream.
    pub listed_files: FileReads,
    /// It is the input of the command line itself, and not a pipe or a file.
    pub is_inherited: bool,
}

impl Stream {
    pub fn from_content(content: Content) -> Self {
        Self { chunks: vec![Chunk::Content(content)], ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::from_content(Content::Unknown)
    }

    pub fn inherited() -> Self {
        Self { is_inherited: true, ..Self::unknown() }
    }

    pub fn literal(text: Text) -> Self {
        Self::from_content(Content::Literal(text))
    }

    pub fn deferred(produce: impl Fn(&FileSystemOverlay) -> Text + 'static) -> Self {
        Self { chunks: vec![Chunk::Deferred(Rc::new(produce))], ..Self::default() }
    }

    pub fn download(text: Text) -> Self {
        Self { chunks: vec![Chunk::Download(text)], ..Self::default() }
    }

    /// Returns the text that represents a download, if the stream is one.
    pub fn find_download(&self) -> Option<&[u8]> {
        match self.chunks.as_slice() {
            [Chunk::Download(text) | Chunk::Content(Content::Literal(text))] => {
                text::parse_download_index(text).map(|_| text.as_slice())
            }
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// The length, if the stream is a single literal chunk.
    pub fn literal_size(&self) -> Option<usize> {
        if let [Chunk::Content(Content::Literal(text))] = self.chunks.as_slice() { Some(text.len()) } else { None }
    }

    pub fn append(&mut self, mut more: Self) {
        self.take_files_from(&mut more);
        self.chunks.extend(more.chunks);
    }

    /// Moves the `reads` and `listed_files` of `other` here, without its text.
    pub fn take_files_from(&mut self, other: &mut Self) {
        self.reads.extend(mem::take(&mut other.reads));
        self.listed_files.extend(mem::take(&mut other.listed_files));
    }

    pub fn read_text(&self, file_system: &FileSystemOverlay) -> Text {
        let read = |chunk: &Chunk| match chunk {
            Chunk::Content(content) => file_system.read_content(content),
            Chunk::Download(text) => text.clone(),
            Chunk::Deferred(produce) => produce(file_system),
        };
        self.chunks.iter().map(read).collect::<Vec<_>>().concat()
    }

    /// Returns the stream as file content, as far as it is known without reading any file.
    pub fn to_content(&self) -> Content {
        if let [Chunk::Content(content)] = self.chunks.as_slice() {
            return content.clone();
        }
        let mut combined = Text::new();
        for chunk in &self.chunks {
            match chunk {
                Chunk::Content(Content::Literal(text)) | Chunk::Download(text) => combined.extend(text),
                _ => combined.push(text::UNKNOWN_MARKER),
            }
        }
        Content::Literal(combined)
    }
}
