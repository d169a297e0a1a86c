//! `Tally`: counting votes.

use pyo3::prelude::*;

use crate::Result;
use crate::wire::tally::{self, Rules};

#[pyclass(module = "adkg.crypto")]
pub struct Tally(tally::Tally);

#[pymethods]
impl Tally {
    #[new]
    #[pyo3(signature = (senders, instances, width, thresholds, turnout=None))]
    fn new(
        senders: u16,
        instances: u16,
        width: u16,
        thresholds: Vec<usize>,
        turnout: Option<usize>,
    ) -> Self {
        let instances = instances.into();
        let width = width.into();
        Self(tally::Tally::new(Rules { senders, instances, width, thresholds, turnout }))
    }

    fn add(&mut self, sender: usize, bitmap: &[u8], values: &[u8]) -> Result<bool> {
        self.0.add(sender, bitmap, values)
    }

    fn add_one(&mut self, sender: usize, instance: usize, value: &[u8]) -> Result<bool> {
        self.0.add_one(sender, instance, value)
    }

    fn repeat(
        &mut self,
        source: &Self,
        sender: usize,
        bitmap: &[u8],
    ) -> Result<(bool, Option<Vec<u8>>)> {
        self.0.repeat(&source.0, sender, bitmap)
    }

    fn crossed(&mut self) -> Vec<usize> {
        self.0.crossed()
    }

    fn count(&self, instance: usize, value: &[u8]) -> usize {
        self.0.count(instance, value)
    }

    fn voters(&self, instance: usize) -> Vec<usize> {
        self.0.voters(instance)
    }

    fn quorum(&self, instance: usize, size: usize) -> Option<&[u8]> {
        self.0.quorum(instance, size)
    }
}
