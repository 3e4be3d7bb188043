// usage: java Spin SECONDS
// Spins in stir(), and prints a line once that has had time to be compiled.
public class Spin {
  static int level;

  static void stir() {
    for (int turn = 0; turn < 100000; turn++) level = level * 7 + turn;
  }

  static void stirFor(double seconds) {
    for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end;) stir();
  }

  public static void main(String[] arguments) {
    stirFor(0.3);
    System.out.println("warm");
    stirFor(Double.parseDouble(arguments[0]));
  }
}
