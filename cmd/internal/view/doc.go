// Package view turns the data of a study into labelled rows, sentences and series. It rounds each
// number once, so that every renderer shows the same digits. It runs nothing and writes nothing.
package view
