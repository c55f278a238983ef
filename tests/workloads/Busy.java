import java.util.stream.IntStream;

/** Compiled code, garbage collection, threads, and the faults that the JVM catches itself. */
public class Busy {
    static int lengthOf(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return 1;
        }
    }

    static int descend(int depth) {
        try {
            return descend(depth + 1);
        } catch (StackOverflowError expected) {
            return 1;
        }
    }

    public static void main(String[] arguments) throws Exception {
        long total = IntStream.range(0, 5_000_000).parallel()
                .mapToLong(i -> lengthOf(i % 100_000 == 0 ? null : Integer.toString(i))).sum();
        System.out.println(total + descend(0) + new ProcessBuilder("true").start().waitFor());
    }
}
