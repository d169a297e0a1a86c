mod bitmap;
mod dispersal;
mod fragments;
mod noise;
mod tally;
